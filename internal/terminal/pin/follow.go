package pin

import (
	"cmp"
	"fmt"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/merge"
	"kcm/merge/store"
)

// follow points p at what its context is called now, or nowhere if that is gone
// or has become another cluster.
func (p *Pin) follow(view index.View, rules Rules) error {
	if p.Context == "" {
		return p.recover(view, rules)
	}
	name := cmp.Or(p.RenamedTo, p.Context)
	e, found, err := view.Find(name)
	if err != nil {
		return err
	}
	switch {
	case !found:
		p.lose(fmt.Sprintf("context %q is gone", p.Context))
	case p.Leads(e):
		p.moveTo(e)
	case p.Fingerprint == e.Fingerprint && providerMoved(e, p.Files):
		p.note(fmt.Sprintf("the cluster of context %q has a new address, and this terminal follows it", name))
		p.moveTo(e)
	default:
		p.lose(fmt.Sprintf("context %q now leads to another cluster", p.Context))
	}
	p.RenamedTo = ""
	return nil
}

func (p *Pin) moveTo(e index.Entry) {
	if e.Name != p.Context {
		p.Steps.Rename(map[string]string{p.Context: e.Name})
	}
	p.Target = At(e, p.Namespace)
}

// lose drops a context that may come back, as it does after an undo.
func (p *Pin) lose(why string) {
	lost := p.Target
	p.drop(why)
	p.Lost = lost
}

// recover goes back to a lost context that is as it was. Only a switch leads to a
// protected one.
func (p *Pin) recover(view index.View, rules Rules) error {
	if p.Lost.Context == "" || rules.Protects == nil {
		return nil
	}
	e, found, err := view.Find(p.Lost.Context)
	if found && p.Lost.Leads(e) && !rules.Protects(e.Context) {
		p.Target, p.Lost = At(e, p.Lost.Namespace), Target{}
		p.Notice = fmt.Sprintf("context %q is back, and this terminal is on it again", e.Name)
	}
	return err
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
	mark := kubeconfig.ReadMark(cluster.Extensions)
	for _, other := range config.Clusters {
		if other.Server == cluster.Server && kubeconfig.Fingerprint(other) != e.Fingerprint {
			return false
		}
	}
	return mark != nil && mark.Hashes["server"] == kubeconfig.UnitHash(cluster.Server)
}
