package tunnel

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/tunnel/live"
	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/route"
	"kcm/merge"
)

// Fact is the key of the fact by which a provider says that a cluster needs a hop.
const Fact = "via"

// The ports lie below the gate's, and below those that systems hand out by themselves.
const firstPort, portCount = 12000, 8000

// A Policy says which contexts get which hop. The first of these to name one wins:
// the user now, the user earlier, a rule, and the provider's [Fact].
type Policy struct {
	// Command is the path of kcm.
	Command string
	// Covers reports whether a context may change, and what the user has named for
	// it: a hop, [None] or "".
	Covers func(merge.Context) (via string, covered bool)
	// Rule returns a hop, [None] or "".
	Rule func(merge.Context) string
}

// A wish is the hop that a context should have.
type wish struct {
	context, via string
	by           route.Origin
	// rank decides among the contexts of one cluster entry, which share a tunnel.
	rank int
}

// Apply gives each covered context of a plan the tunnel that it should have, or none.
func (policy Policy) Apply(plan *merge.Plan) error {
	config, err := plan.Config()
	if err != nil {
		return err
	}
	contexts, err := index.Describe(config).Contexts()
	if err != nil {
		return err
	}
	wishes, covered := map[string]wish{}, map[string]bool{} // by cluster entry
	taken := ports{}
	marks, _ := kubeconfig.EntryMarks(config)
	for _, c := range contexts {
		cluster, existing := config.Clusters[c.Cluster], Of(config, c.Name)
		if cluster == nil {
			continue
		}
		if existing != nil {
			taken[existing.Port] = keyOf(existing.Route, cluster, marks[c.Cluster])
		}
		via, isCovered := policy.Covers(c)
		if !isCovered {
			via = ""
		}
		covered[c.Cluster] = covered[c.Cluster] || isCovered
		if w := policy.wishOf(c, via, existing); w.rank > wishes[c.Cluster].rank {
			wishes[c.Cluster] = w
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wishes)) {
		if !covered[name] {
			continue
		}
		w := wishes[name]
		if err := Check(w.via); err != nil {
			return fmt.Errorf("context %q: %w", w.context, err)
		}
		if err := plan.SetTunnel(w.context, policy.tunnelFor(w, config, marks[name], taken)); err != nil {
			return err
		}
	}
	return nil
}

// wishOf returns the zero wish for a context that has no tunnel and needs none.
func (policy Policy) wishOf(c merge.Context, via string, existing *kubeconfig.Tunnel) wish {
	switch rule := policy.Rule(c); {
	case via != "":
		return wish{c.Name, via, route.ByUser, 5}
	case existing != nil && existing.By == route.ByUser:
		return wish{c.Name, existing.Via, route.ByUser, 4}
	case rule != "":
		return wish{c.Name, rule, route.ByRule, 3}
	case Check(c.Facts[Fact]) == nil:
		return wish{c.Name, c.Facts[Fact], route.ByProvider, 2}
	case existing == nil:
		return wish{}
	case existing.By == route.ByProvider && c.Provider == "":
		// An export has lost its facts, and still needs the hop.
		return wish{c.Name, existing.Via, route.ByProvider, 2}
	}
	return wish{c.Name, None, route.ByRule, 1}
}

func (policy Policy) tunnelFor(w wish, config *api.Config, mark *kubeconfig.Mark, taken ports) *kubeconfig.Tunnel {
	if w.via == None {
		return nil
	}
	cluster := config.Clusters[config.Contexts[w.context].Cluster]
	r := route.Route{Via: w.via, To: addressOf(cluster.Server)}
	if existing := Of(config, w.context); existing != nil && existing.Via == r.Via && existing.To == r.To {
		r.Port = existing.Port
	}
	r.Port = taken.pick(r, keyOf(r, cluster, mark))
	return &kubeconfig.Tunnel{Route: r, By: w.by, Command: policy.Command}
}

// AsFact turns the tunnel of a cluster that a provider read from another kubeconfig
// into that provider's [Fact], so that it gets this machine's port and path.
func AsFact(c *merge.Cluster) {
	t := kubeconfig.TunnelOf(&c.User)
	if t == nil || !route.IsProxyURL(c.Cluster.ProxyURL) {
		return
	}
	facts := map[string]string{Fact: t.Via}
	maps.Copy(facts, c.Facts)
	c.User, c.Cluster.ProxyURL, c.Facts = *kubeconfig.WithoutTunnel(&c.User), "", facts
}

// addressOf returns the host and port that a client names to its proxy.
func addressOf(server string) string {
	u, err := url.Parse(server)
	if err != nil {
		return "" // opening the tunnel says what is wrong
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "443"))
}

// keyOf is equal for contexts that can share a tunnel. The cluster counts, because
// one tag and one private address may lead to another cluster in each account.
func keyOf(r route.Route, cluster *api.Cluster, mark *kubeconfig.Mark) string {
	return r.Via + " " + r.To + " " + kubeconfig.Fingerprint(cluster, mark)
}

// ports holds the key of the tunnel that each port is for.
type ports map[int]string

// pick keeps the route's port unless something else has it. A new one depends on the
// home folder, so that two people on one machine differ.
func (p ports) pick(r route.Route, key string) int {
	sum := fnv.New32a()
	sum.Write([]byte(xdg.Home() + " " + key))
	for step := range portCount {
		if r.Port != 0 && cmp.Or(p[r.Port], key) == key && isAvailable(r) {
			break
		}
		r.Port = firstPort + (int(sum.Sum32()%portCount)+step)%portCount
	}
	p[r.Port] = key
	return r.Port
}

func isAvailable(r route.Route) bool {
	if record := live.Current(r.Port); record.State != live.Closed {
		return record.Route == r
	}
	// A tunnel that is starting or ending has its lock and no record.
	return isFree(r.Port) || live.Slot(r.Port).Running()
}
