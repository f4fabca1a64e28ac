package terminal

import (
	"fmt"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/merge"
)

// Guard returns the guard of the real files. It fails unless the settings can be
// read in full.
func (t *Terminal) Guard() (*guard.Guard, error) {
	all, err := t.Settings()
	if err != nil {
		return nil, err
	}
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	g := guard.New(all, view)
	_ = g.Remember() // today's contexts are protected without it
	return g, nil
}

// RememberProtected notes what the rules match after a change, before another tool can undo it.
func (t *Terminal) RememberProtected() {
	if all, err := t.Settings(); err == nil && all.Protected.Any() {
		_, _ = t.Guard() // the next command that needs the guard reports a fault
	}
}

// reviewCurrent sees every change of entries before it is written. Such a change
// is no switch, so it may not lead kubectl to a protected context. If it moves
// kubectl at all, that is noted for the user.
func (t *Terminal) reviewCurrent(before *api.Config, plan *merge.Plan) error {
	t.currentMoved = ""
	if all, err := t.Settings(); err == nil && all.Protected.Any() {
		_ = guard.New(all, index.Describe(before)).Remember() // the change may be a rename or a removal
	}
	after, err := plan.View()
	if err != nil {
		return nil // kubectl refuses such a file, so it leads nowhere
	}
	if err := gate.CheckAbsent(before, after); err != nil {
		return err
	}
	was, now := before.CurrentContext, after.CurrentContext
	switch {
	case after.Contexts[now] == nil && before.Contexts[was] != nil:
		t.currentMoved = fmt.Sprintf("%q was the current context, and now there is none", was)
	case after.Contexts[now] == nil:
	// A sync may give a cluster a new address, but not that of a protected one.
	case sameDestination(before, after) && (sameServer(before, after) || t.protectsCurrent(before) || !t.protectsCurrent(after)):
	case t.protectsCurrent(after):
		t.currentMoved = fmt.Sprintf(`no context is current, because %q is protected; to go there, run "kcm use %s"`, now, text.Word(now))
		return plan.Unset()
	case now == was && before.Contexts[was] != nil:
		t.currentMoved = fmt.Sprintf("the current context, %q, now leads to another cluster", now)
	default:
		t.currentMoved = fmt.Sprintf("the current context is now %q", now)
	}
	return nil
}

// sameDestination reports whether the current contexts of two configs are one
// context, perhaps renamed, on one cluster.
func sameDestination(a, b *api.Config) bool {
	x, y := a.Contexts[a.CurrentContext], b.Contexts[b.CurrentContext]
	if x == nil || y == nil || a.CurrentContext != b.CurrentContext && x.AuthInfo != y.AuthInfo {
		return false
	}
	from, to := a.Clusters[x.Cluster], b.Clusters[y.Cluster]
	if from == nil || to == nil {
		return to == nil
	}
	// Adoption adds a mark, and a recreated cluster keeps its mark under a new address.
	sameAddress := from.Server == to.Server && string(from.CertificateAuthorityData) == string(to.CertificateAuthorityData)
	return sameAddress || kubeconfig.Fingerprint(from) == kubeconfig.Fingerprint(to)
}

func sameServer(a, b *api.Config) bool {
	from, to := a.Clusters[a.Contexts[a.CurrentContext].Cluster], b.Clusters[b.Contexts[b.CurrentContext].Cluster]
	return from == nil || to == nil || from.Server == to.Server
}

// protectsCurrent takes the context for protected if it cannot tell.
func (t *Terminal) protectsCurrent(config *api.Config) bool {
	all, err := t.Settings()
	if err != nil {
		return true
	}
	view := index.Describe(config)
	current, err := view.Need(config.CurrentContext)
	return err != nil || guard.New(all, view).Protects(current.Context)
}

// CurrentMoved returns, once, how the last change of entries has moved the files'
// current context, or "".
func (t *Terminal) CurrentMoved() string {
	note := t.currentMoved
	t.currentMoved = ""
	return note
}
