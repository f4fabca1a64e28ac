package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/source"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/secret"
	"kcm/merge"
	"kcm/merge/store"
)

// carry writes an edit to the real files as one revision, and sets aside what they can
// never take. With an error, the edit must stay where it is.
func (k *Keeper) carry(ctx context.Context, p *pin.Pin, e *edit) (*merger, error) {
	files := k.store(p)
	m, err := k.carryShare(ctx, files, p, e, "")
	if err != nil && m != nil && ctx.Err() == nil {
		// Each file takes its share, or fails alone.
		var failures []error
		for _, file := range p.Files {
			if len(p.Files) > 1 {
				_, err = k.carryShare(ctx, files, p, e, file)
			}
			if err != nil && isLasting(err, file) {
				m.leave("%v", err)
			} else {
				failures = append(failures, err)
			}
		}
		err = errors.Join(failures...)
	}
	if err != nil {
		return nil, err
	}
	if len(m.left) > 0 {
		path, err := e.setAsideAdditions()
		if err != nil {
			return nil, err
		}
		line := "not all that another tool wrote could be saved: " + strings.Join(m.left, "; ")
		if path != "" {
			line += "; it is kept in " + path
		}
		m.notes = append(m.notes, line)
	}
	for _, line := range slices.Concat(m.notes, k.newBypasses(p, m)) {
		p.Note(line)
	}
	if !p.Scope.IsWhole() {
		widen(&p.Scope, m)
	}
	return m, nil
}

// errRefused marks an edit that no kubeconfig can hold.
var errRefused = errors.New("the kubeconfig cannot hold it")

// isLasting reports whether trying again would fail in the same way.
func isLasting(err error, file string) bool {
	info, missing := os.Stat(file)
	return errors.Is(err, errRefused) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) ||
		missing == nil && (info.Mode().Perm()&0o200 == 0 || !info.Mode().IsRegular())
}

// carryShare carries the share of one real file, or of all. The merger is nil if they cannot be read.
func (k *Keeper) carryShare(ctx context.Context, files *store.Store, p *pin.Pin, e *edit, file string) (m *merger, err error) {
	cause := "changed by another tool in a pinned terminal"
	if p.Is(pin.Command) {
		cause = `changed by a command under "kcm exec"`
	} else if p.Is(pin.Stable) {
		cause = "changed by another tool in the stable file"
	}
	build := func(plan *merge.Plan) error {
		real, err := plan.Config()
		if err != nil {
			return err
		}
		m = newMerger(e, real, func(name string, real *api.AuthInfo) bool { return !e.time.Before(writtenAt(name, real)) })
		if err := m.apply(plan, file, kubeconfig.HomePath(p.Files)); err != nil {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		return nil
	}
	result, err := files.Update(ctx, store.Options{Cause: cause}, build)
	if m == nil && err != nil && ctx.Err() == nil && slices.ContainsFunc(p.Files, func(path string) bool { return isLasting(err, path) }) {
		// Even the lock was refused, as in a folder that is read-only.
		_, _ = files.Update(ctx, store.Options{DryRun: true}, build)
	}
	if err != nil {
		return m, err
	}
	afterStep()
	for _, w := range result.Writes {
		k.Carried = append(k.Carried, withRenames(w.Changes(), m.renamed)...)
	}
	for name, u := range m.put.AuthInfos {
		if m.newer.AuthInfos[name] == nil {
			noteWrittenAt(name, u, e.time)
		}
	}
	if len(m.newer.AuthInfos) > 0 && len(result.Writes) > 0 {
		_, err = files.Update(ctx, store.Options{Cause: "kept a credential that was newer than a pinned terminal's"}, func(plan *merge.Plan) error {
			return plan.Put(&api.Config{AuthInfos: users.share(m, m.newer, file, "")})
		})
	}
	return m, err
}

// An edit can wait in a pin for long, so the time of the real file does not tell when
// a carried credential was written. An empty file with that time does.
func timeFile(name string, u *api.AuthInfo) string {
	return filepath.Join(pin.Dir(), "times", stamp.Digest(name, string(encodeValue(users.unmarked(u)))))
}

func noteWrittenAt(name string, u *api.AuthInfo, at time.Time) {
	path := timeFile(name, u)
	xdg.DropOlder(filepath.Dir(path), keepFor)
	if xdg.SaveCache(path, nil) == nil {
		_ = os.Chtimes(path, at, at) // the present is the next best guess
	}
}

func writtenAt(name string, real *api.AuthInfo) time.Time {
	for _, path := range []string{timeFile(name, real), real.LocationOfOrigin} {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// widen makes a scope hold what a tool has written, under the names that it now has.
func widen(scope *pin.Scope, m *merger) {
	for from, to := range m.renamed {
		if i := slices.Index(scope.Contexts, from); i >= 0 {
			scope.Contexts = with(slices.Delete(slices.Clone(scope.Contexts), i, i+1), to)
		}
	}
	scope.Contexts = with(scope.Contexts, contexts.written(m)...)
	scope.Clusters, scope.Users = with(scope.Clusters, clusters.written(m)...), with(scope.Users, users.written(m)...)
}

// written returns the names of the entries that the tool has added or changed.
func (l list[T]) written(m *merger) []string {
	return slices.DeleteFunc(sortedKeys(l.of(m.now)), func(name string) bool { return l.same(l.of(m.now)[name], l.of(m.base)[name]) })
}

// newBypasses warns of each guarded context that the edit has given a credential of its own.
func (k *Keeper) newBypasses(p *pin.Pin, m *merger) (warnings []string) {
	all, err := k.settings(p)
	if err != nil || !guard.New(all).Guards() || isEmpty(m.put) {
		return nil
	}
	view, err := index.Load(p.Files)
	if err != nil {
		return nil
	}
	g, after := guard.New(all, view), &api.Config{AuthInfos: maps.Clone(m.real.AuthInfos)}
	maps.Copy(after.AuthInfos, m.put.AuthInfos)
	changed := slices.DeleteFunc(slices.Clone(g.Contexts()), func(c merge.Context) bool {
		was := m.real.Contexts[c.Name]
		return was != nil && !source.AsksKcm(m.real.AuthInfos[was.AuthInfo])
	})
	for _, group := range guard.GroupBypasses(g.Bypasses(changed, after)) {
		warnings = append(warnings, group.String()+"; "+group.Remedy)
	}
	return warnings
}

// takeChoice keeps with the terminal the context and the namespaces that an edit has
// changed. renamed and copied are as in [merger].
func takeChoice(p *pin.Pin, e *edit, renamed, copied map[string]string) error {
	p.Steps.Rename(renamed)
	p.Context = cmp.Or(renamed[p.Context], p.Context)
	started := cmp.Or(renamed[e.base.CurrentContext], e.base.CurrentContext)
	for from, was := range e.base.Contexts {
		name := cmp.Or(renamed[from], from)
		if c := e.now.Contexts[name]; c != nil && c.Namespace != was.Namespace {
			p.Steps.NoteNamespace(name, pin.Step{From: p.NamespaceIn(name, was.Namespace), To: c.Namespace})
			if name == p.Context {
				p.Namespace = c.Namespace
			}
		}
	}

	name := cmp.Or(copied[e.now.CurrentContext], e.now.CurrentContext)
	chosen, cluster := destination(e.now)
	_, before := destination(e.base)
	switch {
	case name == started && (chosen == nil || cluster == nil || clusters.same(cluster, before)):
		return nil // nobody chose anew, so a cluster that has taken over the name is not accepted
	case p.Fixed && name != p.Context:
		return nil
	case p.Context == "" && (name == "" || name == pin.NoContext):
		return nil
	case name == "" || name == pin.NoContext:
		clearContext(p, "another tool cleared the current context")
		return nil
	case chosen == nil:
		clearContext(p, fmt.Sprintf("context %q is gone", name))
		return nil
	}
	view, err := index.Load(p.Files)
	if err != nil {
		return err
	}
	entry, _, err := view.Find(name)
	if err != nil {
		return err
	}
	if name != p.Context {
		if p.Is(pin.Command) && p.Context != "" {
			p.Scope.Contexts = with(p.Scope.Contexts, p.Context)
		}
		if p.Steps.Note(pin.Step{From: p.Context, To: name}, pin.Step{}); !p.Expired() && !p.Is(pin.Command) {
			p.Restrictions.Until = time.Time{}
		}
	}
	p.Target, p.Lost, p.RenamedTo = At(entry, chosen.Namespace), pin.Target{}, ""
	p.Context = name
	// The tool chose the server that the pin showed it. follow checks that against the real files.
	if cluster != nil && !gate.IsAddress(cluster.Server) && cluster.Server != "" && secret.URL(cluster.Server) != entry.Server {
		p.Server, p.Fingerprint = secret.URL(cluster.Server), ""
	}
	return nil
}

// destination returns the current context and its cluster. Either may be nil.
func destination(config *api.Config) (*api.Context, *api.Cluster) {
	if c := config.Contexts[config.CurrentContext]; c != nil {
		return c, config.Clusters[c.Cluster]
	}
	return nil, nil
}

// withRenames reports each rename as one change, and not as a removal and an addition.
func withRenames(changes []merge.Change, renamed map[string]string) []merge.Change {
	for from, to := range renamed {
		if slices.ContainsFunc(changes, func(c merge.Change) bool { return c.Context == to }) {
			changes = slices.DeleteFunc(changes, func(c merge.Change) bool { return c.Context == from || c.Context == to })
			changes = append(changes, merge.Change{Action: merge.Renamed, Context: to, Was: from})
		}
	}
	return changes
}
