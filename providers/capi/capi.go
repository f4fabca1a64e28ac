// Package capi lists the workload clusters of a Cluster API management cluster, and
// takes each one's entries from the Secret that Cluster API keeps for it. A scope is
// the management cluster, or one namespace of it.
package capi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"kcm/internal/cluster/contexts"
	"kcm/internal/cluster/kubeapi"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

const (
	group           = "cluster.x-k8s.io"
	parallelSecrets = 16
	callTimeout     = 30 * time.Second
)

// A Provider lists the clusters that one management cluster runs.
type Provider struct {
	// Context is the management cluster's, in the kubeconfig Files.
	Context string
	Files   []string
	// Namespaces are those to search. The default is all, in one request.
	Namespaces []string
}

// Validate reports options that are malformed.
func (p *Provider) Validate() error {
	if p.Context == "" {
		err := errors.New("no management cluster is named")
		return hint.With(err, `give its context, as in "kcm sync capi --context management"`)
	}
	for _, namespace := range p.Namespaces {
		if err := merge.CheckNamespace(namespace); err != nil {
			return err
		}
	}
	return nil
}

// A cluster holds the fields of a Cluster that v1beta1 and v1beta2 share.
type cluster struct {
	Metadata struct {
		Name, Namespace, DeletionTimestamp string
		Labels                             map[string]string
	}
	Spec struct{ Topology struct{ Version string } }
}

// A manager is a management cluster.
type manager struct {
	client   *kubeapi.Client
	resource kubeapi.Resource
	// address identifies it, and label ends the names of its clusters' contexts.
	address, label string
}

// Discover implements [kcm/providers.Provider].
func (p *Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	m, err := p.connect(ctx)
	if err != nil {
		return err
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(p.Namespaces)))
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		l := m.list(ctx, namespace)
		if err := ctx.Err(); err != nil {
			return err
		}
		found(l)
	}
	return nil
}

func (p *Provider) connect(ctx context.Context) (*manager, error) {
	files, err := store.New(p.Files...).Read()
	if err != nil {
		return nil, err
	}
	config, err := merge.NewPlan(files).Config()
	if err != nil {
		return nil, err
	}
	if config.Contexts[p.Context] == nil {
		return nil, text.NoContext(p.Context, slices.Sorted(maps.Keys(config.Contexts)))
	}
	client, err := kubeapi.Connect(config, p.Context)
	if err != nil {
		return nil, err
	}
	client.Timeout = callTimeout
	version, err := client.PreferredVersion(ctx, group)
	if err != nil {
		return nil, err
	}
	if version == "" {
		err := fmt.Errorf("the cluster of context %q does not serve %s", p.Context, group)
		return nil, hint.With(err, "name the management cluster, the one on which Cluster API is installed")
	}
	address, err := addressOf(client.Config)
	if err != nil {
		return nil, err
	}
	resource := kubeapi.Resource{Group: group, Version: version, Plural: "clusters", Kind: "Cluster"}
	// The context may be named by an ARN, which ends in the cluster's name.
	return &manager{client, resource, address, path.Base(p.Context)}, nil
}

// addressOf tells management clusters apart. A loopback port leads to different ones
// on different days, so there the certificate authority counts too.
func addressOf(config *rest.Config) (string, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return "", hint.With(errors.New("the server's address is not a URL"), `run "kcm doctor"`)
	}
	address := strings.ToLower(strings.TrimSuffix(server.Host, ":443")) + strings.TrimSuffix(server.Path, "/")
	if !isLoopback(server) {
		return address, nil
	}
	authority := config.CAData
	if config.CAFile != "" {
		if authority, err = kubeconfig.ReadReferenced(config.CAFile); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%s~%.8s", address, kubeconfig.Hash(authority)), nil
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

func (m *manager) list(ctx context.Context, namespace string) merge.Listing {
	l := merge.Listing{Provider: "capi", Scope: path.Join(m.address, namespace)}
	clusters, err := kubeapi.List[cluster](ctx, m.client, m.resource, namespace)
	if errors.Is(err, kubeapi.ErrForbidden) && namespace == "" {
		err = hint.With(err, "name the namespaces that you may read with --cluster-namespace")
	}
	if err != nil {
		l.Err = err
		return l
	}
	exists := map[string]bool{}
	for _, c := range clusters {
		exists[c.key()] = true
	}
	entries, failures := make([]merge.Cluster, len(clusters)), make([]error, len(clusters))
	var reads errgroup.Group
	reads.SetLimit(parallelSecrets)
	for i, c := range clusters {
		reads.Go(func() error {
			entries[i], failures[i] = m.entry(ctx, c, exists[c.key()+"-user"])
			return nil
		})
	}
	_ = reads.Wait() // each cluster keeps its own error

	l.Complete = true
	for i, c := range clusters {
		id := "capi:" + m.address + "/" + c.key()
		if reason, ok := errors.AsType[notReady](failures[i]); ok {
			l.Skipped = append(l.Skipped, merge.Skip{ID: id, Name: c.Metadata.Name, Reason: string(reason)})
			continue
		}
		if failures[i] != nil {
			l.Skipped = append(l.Skipped, merge.Skip{ID: id, Name: c.Metadata.Name, Err: failures[i]})
			continue
		}
		entry := entries[i]
		entry.ID, entry.Tags = id, c.Metadata.Labels
		entry.Name = c.Metadata.Name + "." + c.Metadata.Namespace + "." + m.label
		entry.Facts = map[string]string{"cluster": c.Metadata.Name, "account": c.Metadata.Namespace}
		if version := c.Spec.Topology.Version; version != "" {
			entry.Facts["version"] = strings.TrimPrefix(version, "v")
		}
		l.Clusters = append(l.Clusters, entry)
	}
	return l
}

func (c cluster) key() string { return c.Metadata.Namespace + "/" + c.Metadata.Name }

// notReady is a normal reason why a cluster has no entries.
type notReady string

func (n notReady) Error() string { return string(n) }

// entry reads a cluster's kubeconfig. For a managed cluster, NAME-kubeconfig holds the
// controller's own short-lived token. The one for people is NAME-user-kubeconfig on EKS
// and GKE, unless a cluster called NAME-user owns that, and NAME-kubeconfig-user on AKS.
func (m *manager) entry(ctx context.Context, c cluster, userSecretIsTaken bool) (merge.Cluster, error) {
	if c.Metadata.DeletionTimestamp != "" {
		return merge.Cluster{}, notReady("it is being deleted")
	}
	forPeople := []string{"-user-kubeconfig", "-kubeconfig-user"}
	if userSecretIsTaken {
		forPeople = forPeople[1:]
	}
	for _, suffix := range forPeople {
		entry, err := m.fromSecret(ctx, c.Metadata.Namespace, c.Metadata.Name+suffix)
		if !errors.Is(err, kubeapi.ErrNotFound) && !errors.Is(err, kubeapi.ErrForbidden) {
			return entry, err
		}
	}
	entry, err := m.fromSecret(ctx, c.Metadata.Namespace, c.Metadata.Name+"-kubeconfig")
	if errors.Is(err, kubeapi.ErrNotFound) {
		return entry, notReady("it has no kubeconfig yet")
	}
	return entry, err
}

func (m *manager) fromSecret(ctx context.Context, namespace, name string) (merge.Cluster, error) {
	data, err := m.client.Secret(ctx, namespace, name)
	if err != nil {
		return merge.Cluster{}, err
	}
	source := "Secret " + namespace + "/" + name
	parts, err := contexts.ReadRemote(source, []byte(data["value"]))
	if err != nil {
		return merge.Cluster{}, err
	}
	for _, context := range slices.Sorted(maps.Keys(parts)) {
		if len(parts) == 1 || parts[context].CurrentContext == context {
			return contexts.Entry(parts[context], context)
		}
	}
	err = fmt.Errorf("%s has %d contexts, and none is current", source, len(parts))
	return merge.Cluster{}, hint.With(err, "set current-context in it")
}
