// Package rancher lists the clusters of a Rancher server. Their entries lead through
// Rancher's proxy and present the user's own API key, so no sync mints a token, as
// Rancher's generateKubeconfig does at every call. A scope is one user on one server,
// since users see different clusters.
package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/contexts"
	"kcm/internal/cluster/rancherlogin"
	"kcm/internal/cluster/rest"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Provider lists the clusters that one API key can see. Its paths are absolute.
type Provider struct {
	// URL defaults to $RANCHER_URL, and then to the Rancher CLI's current server.
	URL string
	// TokenFile holds the key. The default is $RANCHER_TOKEN, and then the CLI's key.
	TokenFile string
	// ConfigDir holds the CLI's cli2.json. It defaults to $RANCHER_CONFIG_DIR, and
	// then to ~/.rancher.
	ConfigDir string
	// CACert is a file of certificate authorities. The default is the Rancher CLI's.
	CACert string
	// Command is the path of kcm in exec blocks.
	Command string
}

// A collection is one page of a list in Rancher's v3 API.
type collection[T any] struct {
	Type       string
	Data       []T
	Pagination struct {
		Next    string
		Partial bool
	}
}

type cluster struct {
	ID, Name, State string
	Labels          map[string]string
	Version         struct{ GitVersion string }
}

// A session is a login that has been found.
type session struct {
	client *rest.Client
	token  string
	// entry holds what all clusters share. Its server is Rancher's own address.
	entry merge.Cluster
}

// Discover implements [kcm/providers.Provider].
func (p *Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	s, err := p.open()
	if err != nil {
		return err
	}
	defer s.client.Close()
	me, err := list[struct{ ID string }](ctx, s, "/v3/users", url.Values{"me": {"true"}})
	if err != nil {
		return err
	}
	if len(me) != 1 || me[0].ID == "" {
		return hint.With(errors.New("the server does not say whose key this is"), "check that the address is Rancher's")
	}
	address, err := url.Parse(s.entry.Cluster.Server)
	if err != nil {
		return err
	}
	l := merge.Listing{Provider: "rancher", Scope: rancherlogin.Place(s.entry.Cluster.Server) + "/" + me[0].ID}
	clusters, err := list[cluster](ctx, s, "/v3/clusters", nil)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	l.Complete, l.Err = err == nil, err
	for _, c := range clusters {
		target := rancherlogin.Target(s.entry.Cluster.Server, c.ID)
		id, name := target.ID, cmp.Or(c.Name, c.ID)
		switch {
		case c.ID == "":
			l.Complete, l.Err = false, hint.With(errors.New("a cluster has no ID"), "check that the address is Rancher's")
		case slices.Contains([]string{"pending", "provisioning", "waiting", "removing", "removed"}, c.State):
			l.Skipped = append(l.Skipped, merge.Skip{ID: id, Name: name, Reason: "its state is " + c.State})
		default:
			entry := s.entry
			entry.ID, entry.Name, entry.Tags = id, name+"."+strings.ToLower(address.Hostname()), c.Labels
			entry.User = *s.entry.User.DeepCopy()
			if exec := entry.User.Exec; exec != nil {
				exec.Args = append(exec.Args, "--cluster", c.ID)
			}
			entry.Cluster.Server = target.Server
			entry.Facts = map[string]string{"cluster": name}
			if version := c.Version.GitVersion; version != "" {
				entry.Facts["version"] = strings.TrimPrefix(version, "v")
			}
			l.Clusters = append(l.Clusters, entry)
		}
	}
	found(l)
	return nil
}

func (p *Provider) open() (*session, error) {
	login := rancherlogin.Login{URL: p.URL, TokenFile: p.TokenFile, ConfigDir: p.ConfigDir}
	address, err := login.Address()
	if err != nil {
		return nil, err
	}
	known, err := login.FromCLI(address)
	if err != nil {
		return nil, err
	}
	s := &session{}
	s.entry.Cluster = api.Cluster{Server: address, ProxyURL: known.ProxyURL}
	if known.CA != "" {
		s.entry.Cluster.CertificateAuthorityData = []byte(known.CA)
	}
	if p.CACert != "" {
		if s.entry.Cluster.CertificateAuthorityData, err = kubeconfig.ReadReferenced(p.CACert); err != nil {
			return nil, hint.With(err, "check the path of --ca-cert")
		}
	}
	if s.token, s.entry.User, err = p.credential(login, address); err != nil {
		return nil, err
	}
	network, err := rest.Private(s.entry.Cluster.CertificateAuthorityData, known.ProxyURL)
	if err != nil {
		return nil, err
	}
	s.client, err = network.Client(address, "the Rancher server")
	return s, err
}

// credential returns the API key, and a user entry that presents it.
func (p *Provider) credential(login rancherlogin.Login, address string) (string, api.AuthInfo, error) {
	// kubectl may not have the variable, so its key is the one kind that is written down.
	if token := rancherlogin.TokenFromEnvironment(address); token != "" && p.TokenFile == "" {
		return token, api.AuthInfo{Token: token}, nil
	}
	token, err := login.StoredToken()
	if err != nil {
		return "", api.AuthInfo{}, err
	}
	args := []string{"token", "rancher", "--url", address}
	if p.TokenFile != "" {
		args = append(args, "--token-file", p.TokenFile)
	} else if dir := login.ChosenConfigDir(); dir != "" {
		if dir, err = filepath.Abs(dir); err != nil {
			return "", api.AuthInfo{}, err
		}
		args = append(args, "--config-dir", dir)
	}
	return token, api.AuthInfo{Exec: contexts.Exec(p.Command, args)}, nil
}

// list returns every page of a collection, or nothing.
func list[T any](ctx context.Context, s *session, path string, query url.Values) ([]T, error) {
	var items []T
	next := s.client.URL(path, query)
	for range rest.MaxPages {
		page, err := rest.Call[collection[T]](ctx, s.client, rest.Login{Token: s.token}, http.MethodGet, next)
		if status := rest.Refusal(err).Status; status == http.StatusUnauthorized || status == http.StatusForbidden {
			return nil, hint.With(err, "the API key must be current, and not scoped to one cluster; %s", rancherlogin.Advice)
		}
		if err != nil {
			return nil, err
		}
		if page.Type != "collection" || page.Pagination.Partial && page.Pagination.Next == "" && len(items) == 0 {
			return nil, hint.With(fmt.Errorf("the answer for %s is not a whole list", path), "check that the address is Rancher's")
		}
		items = append(items, page.Data...)
		if next = page.Pagination.Next; next == "" {
			return items, nil
		}
	}
	return nil, hint.With(fmt.Errorf("the list at %s has no end", path), "check any proxy before Rancher")
}
