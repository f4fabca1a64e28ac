package merge

import (
	"fmt"
	"maps"

	"kcm/internal/kubeconfig"
)

// Repair mends what it safely can, also in a file that kubectl refuses: values
// that need quotes, repeated names, entries that kubectl ignores, exec blocks of
// a retired version, and a current context that does not exist. It removes no
// entry but an exact copy, and leaves a file with other faults as it is.
func (p *Plan) Repair() {
	for _, d := range p.docs {
		mended, notes := kubeconfig.Mend(d.base)
		if len(notes) > 0 {
			d.reset(mended)
		}
		if d.err == nil {
			notes = append(append(notes, d.surface()...), d.upgradeExec()...)
		}
		for _, note := range notes {
			p.report(Change{Action: Repaired, Detail: d.Path + ": " + note})
		}
	}
	if name := p.Current(); name != "" && p.readable() == nil && contexts.get(p, name) == nil {
		p.unset()
		p.report(Change{Action: Repaired, Detail: fmt.Sprintf("cleared the current context %q, which does not exist", name)})
	}
}

// surface moves the entries that kubectl ignores to where it reads them. If any
// of that content is not a kubeconfig, all of it stays where it is.
func (d *document) surface() (notes []string) {
	parts := kubeconfig.Parts(d.base)
	if len(parts) < 2 {
		return nil
	}
	visible, err := kubeconfig.Visible(d.base)
	if err != nil {
		return nil
	}
	trial := document{File: d.File}
	trial.reset(visible)
	if trial.err != nil || !sameConfig(trial.before, d.before) {
		return nil
	}
	p := &Plan{docs: []*document{&trial}}
	gather := p.spreadMarks()
	for _, part := range parts {
		part, _ = kubeconfig.Mend(part)
		config, err := Load(File{Path: d.Path, Data: part})
		if err != nil || !kubeconfig.OnlyEntries(part) {
			return nil
		}
		// A part that is only a second list of contexts means the entries in sight.
		for c := range maps.Values(config.Contexts) {
			if have := d.before.Clusters[c.Cluster]; have != nil && config.Clusters[c.Cluster] == nil {
				config.Clusters[c.Cluster] = resolvedCluster(have, d)
			}
			if have := d.before.AuthInfos[c.AuthInfo]; have != nil && config.AuthInfos[c.AuthInfo] == nil {
				config.AuthInfos[c.AuthInfo] = resolvedUser(have, d)
			}
		}
		kubeconfig.SpreadMarks(config)
		if im := (importer{Plan: p, from: config, own: true}); im.run() != nil {
			return nil
		}
	}
	gather()
	*d = trial
	notes = []string{"merged the content that kubectl ignored"}
	for _, c := range p.changes {
		if c.Action == Added && c.Context != "" {
			notes = append(notes, fmt.Sprintf("brought back context %q", c.Context))
		}
	}
	return notes
}

// upgradeExec relies on plugins answering in the version that kubectl asks for.
func (d *document) upgradeExec() (notes []string) {
	for _, name := range sortedKeys(d.after.AuthInfos) {
		if exec := d.after.AuthInfos[name].Exec; exec != nil && exec.APIVersion == kubeconfig.RetiredExec {
			exec.APIVersion = "client.authentication.k8s.io/v1beta1"
			notes = append(notes, fmt.Sprintf("moved user %q from v1alpha1 to v1beta1", name))
		}
	}
	return notes
}
