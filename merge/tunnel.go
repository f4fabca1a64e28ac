package merge

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
)

// A tunnel is laid over a cluster entry and the users of all its contexts. Marks
// and providers know only the entries beneath it.

// SetTunnel gives a context's cluster entry a tunnel, or with nil takes it away. If
// the context cannot have one, that is reported as [Refused] and nothing changes.
// It serves kcm's own commands.
func (p *Plan) SetTunnel(context string, t *kubeconfig.Tunnel) error {
	c, _, err := p.context(context)
	if err != nil {
		return err
	}
	if err := p.checkTunnel(c, t); err != nil {
		p.report(Change{Action: Refused, Context: context, Detail: "no tunnel: " + err.Error(), Hint: hint.Of(err)})
		return nil
	}
	detail := "no tunnel"
	if t != nil {
		detail = "via " + t.Via
	}
	for _, name := range p.layTunnel(c.Cluster, t) {
		p.reportTunnel(name, detail)
	}
	return nil
}

func (p *Plan) checkTunnel(c *api.Context, t *kubeconfig.Tunnel) error {
	switch cluster := clusters.get(p, c.Cluster); {
	case cluster == nil:
		return hint.With(errors.New("its cluster entry is missing"), `run "kcm doctor"`)
	case t == nil:
		return nil
	case !strings.HasPrefix(strings.ToLower(cluster.Server), "https://"):
		err := errors.New("clients run no plugin for a server without https://, so nothing would open a tunnel")
		return hint.With(err, "use the server's https:// address")
	case cluster.ProxyURL != "" && !route.IsProxyURL(cluster.ProxyURL):
		return hint.With(errors.New("it already has a proxy-url"), "remove that from the cluster entry, or use --via none")
	}
	user := users.get(p, c.AuthInfo)
	// An export without secrets has a tunnel, and awaits its credential.
	if user == nil || kubeconfig.Auth(user) == "" && kubeconfig.TunnelOf(user) == nil {
		err := errors.New("it has no credential, and a tunnel opens when a client asks for one")
		return hint.With(err, "give the context a user with a token, a certificate or a plugin")
	}
	_, err := t.Wrap(user)
	return err
}

// layTunnel returns the contexts that it changed.
func (p *Plan) layTunnel(clusterName string, t *kubeconfig.Tunnel) (changed []string) {
	cluster := clusters.get(p, clusterName)
	proxyBefore := cluster.ProxyURL
	if t != nil {
		cluster.ProxyURL = t.ProxyURL()
	} else if route.IsProxyURL(cluster.ProxyURL) {
		cluster.ProxyURL = ""
	}
	for _, name := range p.contextsOf(clusterName) {
		if p.wrapUser(name, t) || cluster.ProxyURL != proxyBefore {
			changed = append(changed, name)
		}
	}
	return changed
}

// contextsOf returns the contexts of a cluster entry, less those that an earlier file hides.
func (p *Plan) contextsOf(cluster string) []string {
	var names []string
	for _, d := range p.docs {
		for name, c := range d.after.Contexts {
			if c.Cluster == cluster && contexts.get(p, name) == c {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// wrapUser reports whether it changed the context's user.
func (p *Plan) wrapUser(context string, t *kubeconfig.Tunnel) bool {
	c := contexts.get(p, context)
	user, d := users.find(p, c.AuthInfo)
	if user == nil {
		return false
	}
	have := resolvedUser(user, d)
	want, err := t.Wrap(have)
	if err != nil {
		return false // such a context works while another keeps the tunnel open
	}
	if users.same(have, want) {
		return false
	}
	if p.servesAnotherCluster(c) {
		p.handOverMark(context)
		want.Extensions = maps.Clone(user.Extensions)
		shared := c.AuthInfo
		c.AuthInfo = users.freeName(p, shared+"-"+c.Cluster, p.references())
	}
	users.put(p, c.AuthInfo, want)
	return true
}

func (p *Plan) servesAnotherCluster(c *api.Context) bool {
	for _, d := range p.docs {
		for _, other := range d.after.Contexts {
			if other.AuthInfo == c.AuthInfo && other.Cluster != c.Cluster {
				return true
			}
		}
	}
	return false
}

// reportTunnel adds to what a sync has already said about the context.
func (p *Plan) reportTunnel(context, detail string) {
	at := slices.IndexFunc(p.changes, func(c Change) bool {
		return c.Context == context && c.Action != Removed && c.Action != Refused && c.Action != Gone
	})
	if at < 0 {
		p.report(Change{Action: Updated, Context: context, Detail: detail})
		return
	}
	c := &p.changes[at]
	if c.Action == Unchanged || c.Action == Kept {
		c.Action = Updated
	}
	c.Detail = joinNotes(c.Detail, detail)
}

// liftTunnels takes every tunnel off, so that a merge compares plain entries. The
// function that it returns puts them back on the cluster entries that are left.
func (p *Plan) liftTunnels() (restore func()) {
	type lifted struct {
		cluster *api.Cluster
		tunnel  *kubeconfig.Tunnel
	}
	all := map[string]lifted{}
	var wrapped []string
	for _, name := range contexts.names(p) {
		c := contexts.get(p, name)
		cluster := clusters.get(p, c.Cluster)
		if t := kubeconfig.TunnelOf(users.get(p, c.AuthInfo)); t != nil && cluster != nil && cluster.ProxyURL == t.ProxyURL() {
			all[c.Cluster], wrapped = lifted{cluster, t}, append(wrapped, c.AuthInfo)
		}
	}
	for _, name := range wrapped {
		users.put(p, name, kubeconfig.WithoutTunnel(users.get(p, name)))
	}
	for _, l := range all {
		l.cluster.ProxyURL = ""
	}
	return func() {
		for _, name := range sortedKeys(all) {
			// The name may have gone to another cluster, and a new proxy-url replaces the tunnel.
			now, l := clusters.get(p, name), all[name]
			if now != nil && succeeds(now, l.cluster) && now.ProxyURL == "" {
				p.layTunnel(name, l.tunnel)
			}
		}
	}
}

// succeeds reports whether a cluster entry is the old one, or an import's copy of it.
// A synced entry that has taken a pruned one's name and address is another cluster.
func succeeds(now, old *api.Cluster) bool {
	sameMark := markKey(kubeconfig.ReadMark(now.Extensions)) == markKey(kubeconfig.ReadMark(old.Extensions))
	return now == old || now.Server == old.Server && sameMark
}

// hasTunnel reports whether any cluster of a kubeconfig has one.
func hasTunnel(config *api.Config) bool {
	for _, c := range config.Clusters {
		if route.IsProxyURL(c.ProxyURL) {
			return true
		}
	}
	return false
}

// exportTunnels lays tunnels, by user, over the users of an export.
func exportTunnels(out *api.Config, tunnels map[string]*kubeconfig.Tunnel, secrets bool) (err error) {
	for name, t := range tunnels {
		if !secrets {
			t.Command = "kcm" // as for a plugin: where kcm is here says nothing about another machine
		}
		if out.AuthInfos[name], err = t.Wrap(out.AuthInfos[name]); err != nil {
			return err
		}
	}
	return nil
}
