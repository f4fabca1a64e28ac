package keeper

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kcm/internal/guard"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/merge"
	"kcm/merge/store"
)

// At returns the target for a context, in the given namespace.
func At(e index.Entry, namespace string) pin.Target {
	return pin.Target{
		Context: e.Name, Namespace: namespace, Cluster: e.Cluster, User: e.User,
		Server: e.Server, Fingerprint: e.Fingerprint, Synced: e.ID != "",
	}
}

// follow points p at what its context is called now, or nowhere if that is gone or has
// become another cluster, or if its time is up. g is nil if the settings cannot be read.
func follow(p *pin.Pin, view index.View, g *guard.Guard) error {
	name := cmp.Or(p.RenamedTo, p.Context, p.Lost.Context)
	e, found, err := view.Find(name)
	if !found && err == nil && p.Context != "" {
		name = cmp.Or(renamedInHistory(p, view, name), name)
		e, found, err = view.Find(name)
	}
	now := At(e, p.Namespace)
	switch p.RenamedTo = ""; {
	case name == "" || err != nil:
		return err
	case p.Context == "":
		// Only a switch leads back to a protected context.
		if found && p.Lost.Leads(now) && g != nil && !g.Protects(e.Context) {
			p.Target, p.Lost = At(e, p.Lost.Namespace), pin.Target{}
			p.Notice = fmt.Sprintf("context %q is back, and this terminal is on it again", name)
		}
		return nil
	case slices.Contains(p.Scope.Local, name):
		e.Context, now = merge.Context{Name: name, Server: p.Server}, p.Target
	case !found:
		clearUntilBack(p, fmt.Sprintf("context %q is gone", p.Context))
		return nil
	case p.Leads(now):
	case p.Fingerprint == e.Fingerprint && providerMoved(e, p.Files):
		p.Note(fmt.Sprintf("the cluster of context %q has a new address, and this terminal follows it", name))
	default:
		clearUntilBack(p, fmt.Sprintf("context %q now leads to another cluster", p.Context))
		return nil
	}
	if name != p.Context {
		p.Steps.Rename(map[string]string{p.Context: name})
	}
	p.Target = now
	limitTime(p, e.Context, g)
	return nil
}

// renamedInHistory returns the name that a context which is gone has now, or "". Nobody tells
// a pin of another tool's rename, and a prompt can come before the word of kcm's own.
func renamedInHistory(p *pin.Pin, view index.View, name string) string {
	twins, _ := view.Contexts() // with an error there are none
	if twins = slices.DeleteFunc(twins, func(c merge.Context) bool { return c.Cluster != p.Cluster || c.User != p.User }); len(twins) == 0 {
		return ""
	}
	revisions, _ := store.New(p.Files...).History()
	for _, r := range slices.Backward(revisions) {
		_, w, err := store.New(r.File).Revision(r.Number)
		if err != nil {
			break
		}
		actions := map[string]merge.Action{}
		for _, c := range w.Changes() {
			actions[c.Context] = c.Action
		}
		if actions[name] != merge.Removed {
			continue
		}
		if i := slices.IndexFunc(twins, func(c merge.Context) bool { return actions[c.Name] == merge.Added }); i >= 0 {
			return twins[i].Name
		}
		break
	}
	return ""
}

// limitTime starts, lifts or enforces the time limit. One that is up stays in the
// restrictions, where it goes on binding the programs that use the pin.
func limitTime(p *pin.Pin, c merge.Context, g *guard.Guard) {
	switch until := &p.Restrictions.Until; {
	case p.Expired() && (g == nil || g.TimeLimit(c) > 0):
		clearExpired(p)
	case g == nil || p.Expired() || p.Is(pin.Stable):
	case g.TimeLimit(c) == 0 && !p.Is(pin.Command):
		*until = time.Time{}
	case g.TimeLimit(c) > 0 && until.IsZero():
		*until = time.Now().Add(g.TimeLimit(c)).Round(time.Second) // shells count in whole seconds
	}
}

// clearContext points p nowhere, and notes why.
func clearContext(p *pin.Pin, why string) {
	p.Steps.Note(pin.Step{From: p.Context}, pin.Step{})
	p.Note(why + ", so this terminal has no context now")
	p.Target, p.Lost = pin.Target{}, pin.Target{}
}

func clearExpired(p *pin.Pin) {
	clearContext(p, fmt.Sprintf("the time limit on protected context %q is up", p.Context))
}

// clearUntilBack is clearContext for a context that may come back, as after an undo.
func clearUntilBack(p *pin.Pin, why string) {
	lost := p.Target
	clearContext(p, why)
	p.Lost = lost
}

// providerMoved reports whether a sync wrote the server of e, and no one else. It is
// false for the address of another cluster, which a file or a plugin can give.
func providerMoved(e index.Entry, paths []string) bool {
	files, err := store.New(paths...).Read()
	if err != nil {
		return false
	}
	config, err := merge.NewPlan(files).Config()
	if err != nil || config.Clusters[e.Cluster] == nil {
		return false
	}
	cluster := config.Clusters[e.Cluster]
	marks, _ := kubeconfig.EntryMarks(config)
	mark := marks[e.Cluster]
	for name, other := range config.Clusters {
		if other.Server == cluster.Server && kubeconfig.Fingerprint(other, marks[name]) != e.Fingerprint {
			return false
		}
	}
	return mark != nil && mark.Hashes[kubeconfig.ServerUnit] == kubeconfig.UnitHash(cluster.Server)
}
