package pin

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/trail"
	"kcm/internal/text/secret"
	"kcm/merge"
	"kcm/merge/store"
)

// absorb moves an overlay's new entries to the real files, and points p where the
// overlay now points.
func (k *Keeper) absorb(ctx context.Context, p *Pin, data []byte, written time.Time) error {
	// The AWS CLI drops the quotes from a name such as "yes".
	data, _ = kubeconfig.Mend(data)
	config, err := merge.Load(merge.File{Path: p.Path, Data: data})
	if err != nil {
		return err
	}
	view, err := index.Load(p.Files)
	if err != nil {
		return err
	}
	target, err := p.pointedAt(config, view)
	if err != nil {
		return err
	}
	if p.Version == 0 {
		// With no record, the overlay is taken to be the copy that it looks like.
		if e, ok, _ := view.Find(target.Context); ok {
			p.Target = At(e, target.Namespace)
		}
	}
	if c := config.Contexts[p.Context]; c != nil && c.Cluster == p.Cluster && config.Clusters[c.Cluster] == nil {
		if c.AuthInfo == p.User {
			delete(config.Contexts, p.Context)
		} else if e, ok, _ := view.Find(p.Context); ok {
			c.Namespace = e.Namespace // this terminal's own stays here
		}
	}
	moved, err := Move(ctx, k.Store(p.Files), config, written, "added by another tool in a pinned terminal")
	if err != nil {
		return err
	}
	k.Moved = append(k.Moved, moved...)

	step := trail.Step{From: p.Namespace, To: target.Namespace}
	if target.Context != p.Context {
		step, p.Until = trail.Step{}, time.Time{}
	}
	if target.Context == "" && p.Context != "" {
		p.Drop("another tool cleared the current context")
		return nil
	}
	p.Steps.Note(trail.Step{From: p.Context, To: target.Context}, step)
	p.Target = target
	return nil
}

// pointedAt returns the target that kubectl sees through an overlay.
func (p *Pin) pointedAt(overlay *api.Config, view index.View) (Target, error) {
	name := overlay.CurrentContext
	if name == "" || name == NoContext {
		return Target{}, nil
	}
	e, _, err := view.Find(name)
	if err != nil {
		return Target{}, err
	}
	c := overlay.Contexts[name]
	if c != nil {
		e = index.Entry{Context: merge.Context{Cluster: c.Cluster, User: c.AuthInfo, Namespace: c.Namespace, ID: e.ID}}
		err = view.Resolve(&e)
	}
	e.Name = name
	t := At(e, e.Namespace)
	if cluster := overlay.Clusters[e.Cluster]; cluster != nil {
		t.Server, t.Fingerprint, t.Synced = secret.URL(cluster.Server), kubeconfig.Fingerprint(cluster), false
	} else if name == p.Context && e.Cluster == p.Cluster {
		// Nobody chose anew, so a cluster that has taken over the name is not accepted.
		t.Server, t.Fingerprint, t.Synced = p.Server, p.Fingerprint, p.Synced
	}
	return t, err
}

// Move writes to the real files, as one revision, the entries that another tool
// wrote elsewhere at the given time. They replace entries of the same names, as
// they would have then. If the files are newer, they take other names instead.
func Move(ctx context.Context, to *store.Store, entries *api.Config, written time.Time, cause string) ([]merge.Change, error) {
	if len(entries.Contexts)+len(entries.Clusters)+len(entries.AuthInfos) == 0 {
		return nil, nil
	}
	outdated := slices.ContainsFunc(to.Paths(), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(written)
	})
	result, err := to.Update(ctx, store.Options{Cause: cause}, func(plan *merge.Plan) error {
		if !outdated {
			return plan.Put(entries)
		}
		have, err := plan.Config()
		if err != nil {
			return err
		}
		if !overlap(entries.Clusters, have.Clusters) && !overlap(entries.AuthInfos, have.AuthInfos) && !overlap(entries.Contexts, have.Contexts) {
			return plan.Put(entries)
		}
		whole := entries.DeepCopy()
		for _, c := range whole.Contexts {
			borrow(whole.Clusters, have.Clusters, c.Cluster)
			borrow(whole.AuthInfos, have.AuthInfos, c.AuthInfo)
		}
		whole.CurrentContext = ""
		data, err := clientcmd.Write(*whole)
		if err != nil {
			return err
		}
		return plan.Import(merge.File{Path: "moved", Data: data}, merge.ImportOptions{})
	})
	if len(result.Writes) == 0 {
		return nil, err
	}
	return result.Changes, err
}

func overlap[T any](a, b map[string]*T) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a)), func(name string) bool { return b[name] != nil })
}

func borrow[T any](into, from map[string]*T, name string) {
	if into[name] == nil && from[name] != nil {
		into[name] = from[name]
	}
}
