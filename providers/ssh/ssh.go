// Package ssh reads the kubeconfig of k3s, RKE2 and kubeadm hosts. A scope is one
// host, or one path on it. Only a host that shows the file to be missing has an
// empty listing.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/cluster/contexts"
	"kcm/internal/cluster/tunnel"
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/text/hint"
	"kcm/merge"
)

const (
	// parallelHosts stays under sshd's limit of ten logins under way, for a shared jump host.
	parallelHosts = 8
	hostTimeout   = time.Minute
	// promptTimeout replaces it where a person may have to answer.
	promptTimeout = 5 * time.Minute
)

// A Provider lists the contexts of kubeconfigs on other machines.
type Provider struct {
	// Targets are each [USER@]HOST[:PATH] or ssh://[USER@]HOST[:PORT][/PATH].
	Targets []string
	// Via is the sync's hop, if it names one. By default, a server on a host's
	// loopback address is reached through that host.
	Via string
	// Known are the kubeconfig's contexts. A missing file that gave one of them is an
	// empty listing. Any other is taken for a mistake.
	Known []merge.Context
	// Ask puts a question of ssh's to a person, and is nil if there is nobody. visible
	// says that the answer is no secret, and notice that none is expected.
	Ask func(question string, visible, notice bool) (string, error)
}

// Validate reports targets that are malformed.
func (p Provider) Validate() error {
	_, err := p.targets()
	return err
}

func (p Provider) targets() ([]target, error) {
	if len(p.Targets) == 0 {
		return nil, hint.With(errors.New("no host to sync"), `name one, as in "kcm sync ssh pi@lab"`)
	}
	var all []target
	for _, s := range p.Targets {
		t, err := parseTarget(s)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all, func(other target) bool { return other.scope() == t.scope() }) {
			all = append(all, t)
		}
	}
	return all, nil
}

// Discover implements [kcm/providers.Provider].
func (p Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	targets, err := p.targets()
	if err != nil {
		return err
	}
	var ask openssh.Asker
	if p.Ask != nil {
		ask = func(q openssh.Question) (string, error) { return p.Ask(q.Text, q.Visible, q.Notice) }
	}
	prompts, stop := openssh.ServePrompts(ask)
	defer stop()
	var hosts errgroup.Group
	hosts.SetLimit(parallelHosts)
	for _, t := range targets {
		hosts.Go(func() error {
			l := p.list(ctx, t, prompts)
			if err := ctx.Err(); err != nil {
				return err
			}
			found(l)
			return nil
		})
	}
	return hosts.Wait()
}

func (p Provider) list(ctx context.Context, t target, prompts openssh.Prompts) merge.Listing {
	timeout := hostTimeout
	if prompts != "" {
		timeout = promptTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	l := merge.Listing{Provider: "ssh", Scope: t.scope()}
	file, err := t.read(ctx, prompts)
	synced := slices.ContainsFunc(p.Known, func(c merge.Context) bool { return c.Provider == l.Provider && c.Scope == l.Scope })
	switch missing := errors.Is(err, errNoFile); {
	case missing && synced:
		l.Complete = true
	case missing:
		l.Err = hint.With(err, "check that the host is a control plane, or name the file as %s:PATH", t.Host)
	case err != nil:
		l.Err = err
	default:
		l.Err = p.add(ctx, &l, t, file)
	}
	return l
}

func (p Provider) add(ctx context.Context, l *merge.Listing, t target, file remoteFile) error {
	input, err := contexts.Read(file.path, file.data)
	if err != nil {
		return err
	}
	if len(input.Parts) == 0 {
		return hint.With(fmt.Errorf("%s holds no context", file.path), "check that the cluster has started, or name another file")
	}
	l.Complete = true
	input.AddTo(l, file.path, func(context string) (id, name string) {
		return "ssh:" + t.Place() + ":" + file.path + "#" + context, t.name(context)
	})
	listed := l.Clusters
	l.Clusters = nil
	for _, c := range listed {
		c.Facts["cluster"] = c.Name // every k3s calls its own "default"
		err := checkSelfContained(&c)
		if err == nil {
			err = p.makeReachable(ctx, &c, t)
		}
		if err != nil {
			l.Skipped = append(l.Skipped, merge.Skip{ID: c.ID, Name: c.Name, Err: err})
			continue
		}
		l.Clusters = append(l.Clusters, c)
	}
	return nil
}

// checkSelfContained keeps a host from naming a file to send, or a program to run, on this machine.
func checkSelfContained(c *merge.Cluster) error {
	if c.User.Exec != nil || c.User.AuthProvider != nil {
		err := errors.New("its user is a plugin, which would run on this machine")
		return hint.With(err, `if you trust it, copy the file and use "kcm import"`)
	}
	for _, path := range append(clientcmd.GetClusterFileReferences(&c.Cluster), clientcmd.GetAuthInfoFileReferences(&c.User)...) {
		if *path != "" {
			err := fmt.Errorf("it needs the host's file %s", *path)
			return hint.With(err, `on the host, save "kubectl config view --flatten" to a file, and sync that`)
		}
	}
	return nil
}

// makeReachable deals with a server on the host's loopback address.
func (p Provider) makeReachable(ctx context.Context, c *merge.Cluster, t target) error {
	server, err := url.Parse(c.Cluster.Server)
	if err != nil || !isLocal(server.Hostname()) {
		return nil
	}
	if p.Via == "" || t.isHop(p.Via) {
		c.Facts[tunnel.Fact] = "ssh://" + t.String()
		return nil
	}
	// From anywhere else it has the host's name, which its certificate may lack.
	host, err := t.HostName(ctx)
	if err != nil {
		return err
	}
	if c.Cluster.TLSServerName == "" {
		c.Cluster.TLSServerName = server.Hostname()
	}
	server.Host = openssh.Destination{Host: host, Port: server.Port()}.Place()
	c.Cluster.Server = server.String()
	return nil
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

func (t target) isHop(via string) bool {
	hop, err := parseTarget(via)
	return err == nil && hop.Place() == t.Place()
}
