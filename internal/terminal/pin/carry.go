package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/trail"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/merge"
	"kcm/merge/store"
)

// carry writes to the real files, as one revision, what other tools have changed
// in p, and points p where they left it. It returns the content that it has
// dealt with, and what the merge has to say.
func (k *Keeper) carry(ctx context.Context, p *Pin) (data []byte, notes []string, err error) {
	data, now, err := p.Read()
	if err == nil {
		notes, err = k.carryConfig(ctx, p, now)
	}
	if err == nil || errors.Is(err, ErrBusy) {
		return data, notes, err
	}
	err = fmt.Errorf("what another tool wrote to %s stays there for now: %w", p.Path, err)
	return nil, nil, hint.With(err, "%s", cmp.Or(hint.Of(err), "kcm tries again at the next change"))
}

func (k *Keeper) carryConfig(ctx context.Context, p *Pin, now *api.Config) (notes []string, err error) {
	written, err := merge.Load(merge.File{Path: p.Path, Data: p.lastWritten().forPin(p.Path)})
	if err != nil {
		return nil, err
	}
	namespace := p.takeNamespaces(written, now)
	if p.IsConfined() {
		return k.setAside(p, written, now)
	}
	known := p.IsWritten() && len(written.Contexts) > 0 && !p.isOutdated(now)

	var m *threeWay
	cause := "changed by another tool in a pinned terminal"
	if p.Private {
		cause = `changed by a command under "kcm exec"`
	}
	result, err := k.Store(p.Files).Update(ctx, store.Options{Cause: cause}, func(plan *merge.Plan) error {
		real, err := plan.Config()
		if err != nil {
			return err
		}
		m = newThreeWay(written.DeepCopy(), now.DeepCopy(), real, known)
		return m.apply(plan)
	})
	if err != nil {
		return nil, err
	}
	for _, w := range result.Writes {
		k.Carried = append(k.Carried, withRenames(w.Changes(), m.renamed)...)
	}
	for _, line := range m.notes {
		p.note(line)
	}
	if !p.isWhole() {
		p.Added = append(p.Added, m.added...)
	}
	return m.notes, p.takeContext(m, namespace)
}

// Read returns the pin's kubeconfig as another tool has left it.
func (p *Pin) Read() ([]byte, *api.Config, error) {
	data, err := kubeconfig.Read(p.Path)
	if err != nil {
		return nil, nil, err
	}
	if kubeconfig.BeingWritten(p.Path) {
		return nil, nil, ErrBusy
	}
	// The AWS CLI drops the quotes from a name such as "yes".
	mended, _ := kubeconfig.Mend(data)
	config, err := merge.Load(merge.File{Path: p.Path, Data: mended})
	return append([]byte{}, data...), config, err
}

// isOutdated reports a kubeconfig that was edited from an earlier content of the pin.
func (p *Pin) isOutdated(config *api.Config) bool {
	sum, ok := config.Extensions[sumExtension].(*runtime.Unknown)
	return ok && !strings.Contains(string(sum.Raw), p.Written)
}

// takeNamespaces keeps with the terminal the namespaces that have changed in now,
// and returns that of its current context.
func (p *Pin) takeNamespaces(written, now *api.Config) (current string) {
	for name, c := range now.Contexts {
		if name == now.CurrentContext {
			current = c.Namespace
		}
		was := written.Contexts[name]
		if was == nil && name == p.Context {
			was = &api.Context{}
		}
		if was != nil {
			step := trail.Step{From: p.NamespaceIn(name, was.Namespace), To: c.Namespace}
			p.Steps.NoteNamespace(name, step)
		}
	}
	return current
}

// takeContext points p at the context that the pin's kubeconfig had made current.
func (p *Pin) takeContext(m *threeWay, namespace string) error {
	name := m.current()
	p.Steps.Rename(m.renamed)
	if renamed, ok := m.renamed[p.Context]; ok {
		p.Context = renamed
	}
	switch {
	case name == NoContext && p.Context == "":
		return nil
	case name == "" || name == NoContext:
		p.drop("another tool cleared the current context")
		return nil
	case m.pinned.Contexts[m.pinned.CurrentContext] == nil && name == p.Context:
		p.lose(fmt.Sprintf("context %q is gone", name))
		return nil
	case m.pinned.Contexts[m.pinned.CurrentContext] == nil:
		p.drop(fmt.Sprintf("context %q is gone", name))
		return nil
	case name == p.Context && !m.changedDestination():
		// Nobody chose anew, so a cluster that has taken over the name is not accepted.
		p.Namespace = namespace
		return nil
	}
	view, err := index.Load(p.Files)
	if err != nil {
		return err
	}
	e, _, err := view.Find(name)
	if err != nil {
		return err
	}
	if name != p.Context {
		p.Steps.Note(trail.Step{From: p.Context, To: name}, trail.Step{})
		p.Until = time.Time{}
	}
	p.Target, p.Lost, p.RenamedTo = At(e, namespace), Target{}, ""
	p.Context = name
	// The tool chose the server that the pin showed it. follow checks that against the real files.
	if server, ok := m.currentServer(); ok && secret.URL(server) != e.Server {
		p.Server, p.Fingerprint = secret.URL(server), ""
	}
	return nil
}

// withRenames reports each rename as one change, and not as a removal and an addition.
func withRenames(changes []merge.Change, renamed map[string]string) []merge.Change {
	for from, to := range renamed {
		changes = slices.DeleteFunc(changes, func(c merge.Change) bool { return c.Context == from || c.Context == to })
		changes = append(changes, merge.Change{Action: merge.Renamed, Context: to, Was: from})
	}
	return changes
}
