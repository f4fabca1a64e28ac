package keeper

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/internal/guard/policy"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/source"
	"kcm/internal/terminal/pin"
	"kcm/merge"
)

// gateUserPrefix starts the name of the user that a context has behind the gate. The context's name follows.
const gateUserPrefix = "kcm-gate:"

// routes are the contexts that a pin leads through the gate. The zero value has none.
type routes struct {
	targets  map[string]gate.Target
	identity *gate.Identity
	program  string
	// noRealUsers is set for a restricted pin.
	noRealUsers bool
}

// usesGate reports whether any context of p could need a route.
func usesGate(p *pin.Pin, g *guard.Guard) bool { return p.Restrictions.Any() || g.UsesGate() }

// routesFor returns the routes among some contexts: those of guarded clusters, or all if
// there are restrictions. Contexts that share a cluster's entry share the gate's address.
func routesFor(contexts []merge.Context, restrictions policy.Restrictions, g *guard.Guard) (routes, error) {
	// The time limit differs between pins that share a text, so the plugin takes it from the record.
	restrictions.Until = policy.Restrictions{}.Until
	gated := map[string]bool{}
	for _, c := range contexts {
		if !gate.IsAddress(c.Server) && (restrictions.Any() || g.NeedsGate(c)) {
			gated[c.Cluster] = true
		}
	}
	r := routes{targets: map[string]gate.Target{}, noRealUsers: restrictions.Any()}
	for _, c := range contexts {
		if gated[c.Cluster] {
			r.targets[c.Name] = gate.Target{
				Context: c.Name, Cluster: guard.ClusterKey(c), Identity: cmp.Or(c.Identity, c.User), Level: g.Level(c), Restrictions: restrictions,
			}
		}
	}
	if len(r.targets) == 0 {
		return r, nil
	}
	var err error
	if r.identity, err = gate.LoadIdentity(context.Background()); err != nil { // its only wait has a limit
		return routes{}, fmt.Errorf("cannot set up the guard: %w", err)
	}
	r.program = source.Self()
	return r, nil
}

// key stands for all that apply does, besides what the kubeconfigs decide.
func (r routes) key() string {
	if r.identity == nil {
		return fmt.Sprint(r.noRealUsers)
	}
	var described []byte
	for _, name := range sortedKeys(r.targets) {
		described = append(append(append(described, name...), 0), r.targets[name].Level...)
	}
	restrictions := r.targets[sortedKeys(r.targets)[0]].Restrictions
	return fmt.Sprintln(kubeconfig.Hash(described), restrictions, r.identity.Fingerprint(), r.program)
}

// apply puts contexts behind the gate. A cluster keeps its name, since k9s and prompts
// go by that. The real users stay for the tools that renew or convert them.
func (r routes) apply(config *api.Config) {
	real := maps.Clone(config.Clusters)
	for name, target := range r.targets {
		c := config.Contexts[name]
		if c == nil || real[c.Cluster] == nil {
			continue
		}
		user := config.AuthInfos[c.AuthInfo]
		if gate.IsUser(user) {
			user = nil
		}
		c.AuthInfo = gateUserPrefix + name
		config.Clusters[c.Cluster], config.AuthInfos[c.AuthInfo] = r.identity.Route(target, real[c.Cluster], user, r.program, pathPlaceholder)
	}
	if r.noRealUsers {
		maps.DeleteFunc(config.AuthInfos, func(_ string, u *api.AuthInfo) bool { return !gate.IsUser(u) })
		maps.DeleteFunc(config.Clusters, func(_ string, c *api.Cluster) bool { return !gate.IsAddress(c.Server) })
	}
}

// wanted returns the entries that p should hold now.
func wanted(p *pin.Pin, view index.View, g *guard.Guard) (text, error) {
	if p.Scope.IsWhole() && !usesGate(p, g) {
		return loadText(view, routes{})
	} else if p.Scope.IsWhole() {
		r, err := routesFor(g.Contexts(), p.Restrictions, g)
		if err != nil {
			return text{}, err
		}
		return loadText(view, r)
	}

	all, err := loadText(view, routes{})
	if err != nil {
		return text{}, err
	}
	scope := listed(p)
	few := all.only(scope)
	if !usesGate(p, g) {
		return textOf(few), nil
	}
	var contexts []merge.Context
	for _, name := range scope.Contexts {
		if e, found, _ := view.Find(name); found { // the text was made from this view
			contexts = append(contexts, e.Context)
		}
	}
	r, err := routesFor(contexts, p.Restrictions, g)
	if err != nil || len(r.targets)+len(p.Scope.Local) == 0 && !r.noRealUsers {
		return textOf(few), err
	}
	config, err := few.parse()
	if err != nil {
		return text{}, err
	}
	r.apply(config)
	if len(p.Scope.Local) > 0 {
		local, err := latestText(p).only(pin.Scope{Contexts: p.Scope.Local}).parse()
		if err != nil {
			return text{}, err
		}
		overlay(config, local)
	}
	few, err = render(config)
	return textOf(few), err
}

// listed returns p's scope with its own context in it.
func listed(p *pin.Pin) pin.Scope {
	scope := p.Scope
	if p.Context != "" {
		scope.Contexts = with(scope.Contexts, p.Context)
	}
	return scope
}

func with(names []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, more))))
}

// overlay puts the entries of top into config.
func overlay(config, top *api.Config) {
	maps.Copy(config.Contexts, top.Contexts)
	maps.Copy(config.Clusters, top.Clusters)
	maps.Copy(config.AuthInfos, top.AuthInfos)
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
