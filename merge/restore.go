package merge

import (
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// Restore gives one of the plan's files an earlier content, whatever it holds
// now. Its current context stays if that still exists, under its earlier name if it
// has been renamed. With keepNew, the entries that it holds now stay as well, and so
// do their credentials.
func (p *Plan) Restore(earlier File, keepNew bool) error {
	at := slices.IndexFunc(p.docs, func(d *document) bool { return d.Path == earlier.Path })
	if at < 0 {
		return fmt.Errorf("%s is not among the plan's files", earlier.Path)
	}
	d := p.docs[at]
	today, current := d.after, d.after.CurrentContext
	var names map[string]string // from today's names to those in the result
	d.reset(earlier.Data)
	if d.err != nil {
		if keepNew {
			return d.err
		}
		return nil
	}
	if keepNew {
		var err error
		if names, err = d.keep(kubeconfig.Clone(today)); err != nil {
			return err
		}
	} else {
		names = earlierNames(today, d.after)
		for _, name := range sortedKeys(names) {
			p.report(Change{Action: Renamed, Context: names[name], Was: name})
		}
	}
	// Another file's current context can be one of this file's.
	for _, other := range p.docs {
		chosen := other.after.CurrentContext
		if name, ok := names[chosen]; ok && other != d && other.after.Contexts[chosen] == nil {
			other.after.CurrentContext = name
		}
	}
	if name, ok := names[current]; ok {
		current = name
	}
	if current != "" && contexts.get(p, current) != nil {
		d.after.CurrentContext = current
	}
	return nil
}

// earlierNames returns what each context that has been renamed was called before.
func earlierNames(today, earlier *api.Config) map[string]string {
	type destination struct{ cluster, server, user string }
	leadsTo := func(config *api.Config, name string) (d destination) {
		if c := config.Contexts[name]; c != nil {
			d.cluster, d.user = c.Cluster, c.AuthInfo
			if cluster := config.Clusters[c.Cluster]; cluster != nil {
				d.server = cluster.Server
			}
		}
		return d
	}
	candidates := map[destination][]string{}
	for _, name := range sortedKeys(earlier.Contexts) {
		if to := leadsTo(earlier, name); to != leadsTo(today, name) {
			candidates[to] = append(candidates[to], name)
		}
	}
	names := map[string]string{}
	for _, name := range sortedKeys(today.Contexts) {
		to := leadsTo(today, name)
		free := candidates[to]
		if len(free) == 0 || to == leadsTo(earlier, name) {
			continue
		}
		sameNamespace := func(old string) bool { return earlier.Contexts[old].Namespace == today.Contexts[name].Namespace }
		i := max(slices.IndexFunc(free, sameNamespace), 0)
		names[name] = free[i]
		candidates[to] = slices.Delete(free, i, i+1)
	}
	return names
}

// keep merges today's entries into a restored file, and returns what their
// contexts are called there.
func (d *document) keep(today *api.Config) (map[string]string, error) {
	p := &Plan{docs: []*document{d}}
	defer p.spreadMarks()()
	kubeconfig.SpreadMarks(today)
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
