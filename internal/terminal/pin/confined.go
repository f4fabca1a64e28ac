package pin

import (
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/xdg"
	"kcm/merge"
)

// IsConfined reports the pin of "kcm exec" or "kcm shell" with --read-only. Nothing that
// runs there changes the real files, or leaves the pin by accident.
func (p *Pin) IsConfined() bool { return p != nil && p.Private && p.ReadOnly }

// setAside stands in for carrying the changes of a confined pin. Only its namespace
// counts. Entries that were added or edited go to a file of their own, so that none is lost.
func (k *Keeper) setAside(p *Pin, written, now *api.Config) (notes []string, err error) {
	if own := now.Contexts[p.Context]; own != nil {
		p.Namespace = own.Namespace
	}
	files, err := k.Store(p.Files).Read()
	if err != nil {
		return nil, err
	}
	plan := merge.NewPlan(files)
	real, err := plan.Config()
	if err != nil {
		return nil, err
	}
	m := newThreeWay(written, now, real, true)
	if err := m.apply(plan); err != nil {
		return nil, err
	}
	line := "with --read-only, changes to the kubeconfig are undone"
	switch {
	case !isEmpty(m.put):
		data, err := clientcmd.Write(*m.put)
		if err != nil {
			return nil, err
		}
		aside := filepath.Join(xdg.State(), "set-aside", newID()+".yaml")
		if err := xdg.Save(aside, data); err != nil {
			return nil, err
		}
		line += "; the new entries are in " + aside
	case isEmpty(m.removed) && len(m.renamed) == 0:
		return nil, nil
	}
	p.note(line)
	return []string{line}, nil
}

func isEmpty(config *api.Config) bool {
	return len(config.Contexts)+len(config.Clusters)+len(config.AuthInfos) == 0
}
