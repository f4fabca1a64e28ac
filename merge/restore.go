package merge

import (
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// Restore gives one of the plan's files an earlier content, whatever it holds
// now. Its current context stays if that still exists. With keepNew, the entries
// that it holds now stay as well, and so do their credentials.
func (p *Plan) Restore(earlier File, keepNew bool) error {
	at := slices.IndexFunc(p.docs, func(d *document) bool { return d.Path == earlier.Path })
	if at < 0 {
		return fmt.Errorf("%s is not among the plan's files", earlier.Path)
	}
	d := p.docs[at]
	today, current := d.after, d.after.CurrentContext
	if d.reset(earlier.Data); d.err != nil {
		if keepNew {
			return d.err
		}
		return nil
	}
	if keepNew {
		names, err := d.keep(today.DeepCopy())
		if err != nil {
			return err
		}
		if name, ok := names[current]; ok {
			current = name
		}
	}
	if current != "" && contexts.get(p, current) != nil {
		d.after.CurrentContext = current
	}
	return nil
}

// keep merges today's entries into a restored file, and returns what their
// contexts are called there.
func (d *document) keep(today *api.Config) (map[string]string, error) {
	p := &Plan{docs: []*document{d}}
	// A synced entry is the same one for as long as its mark says so.
	for name, c := range today.Clusters {
		if old := d.after.Clusters[name]; old != nil && sameMark(kubeconfig.ReadMark(old.Extensions), kubeconfig.ReadMark(c.Extensions)) {
			d.after.Clusters[name] = c.DeepCopy()
		}
	}
	for name, u := range today.AuthInfos {
		if old := d.after.AuthInfos[name]; old != nil && sameMark(kubeconfig.ReadMark(old.Extensions), kubeconfig.ReadMark(u.Extensions)) {
			d.after.AuthInfos[name] = u.DeepCopy()
		}
	}
	resolvePaths(today, d.Path)
	im := importer{Plan: p, from: today, own: true, rotate: true}
	err := im.run()
	for name, final := range im.contextNames {
		if namespace := today.Contexts[name].Namespace; namespace != "" {
			d.after.Contexts[final].Namespace = namespace
		}
	}
	return im.contextNames, err
}

func sameMark(a, b *kubeconfig.Mark) bool { return a != nil && b != nil && markKey(a) == markKey(b) }
