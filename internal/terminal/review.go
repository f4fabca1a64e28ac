package terminal

import (
	"fmt"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/text"
	"kcm/merge"
)

// A Review sees every change of entries before it is written.
type Review struct {
	Settings func() (*settings.Settings, error)
	// Moved says how the last change has moved the files' current context, or is empty.
	Moved string
}

// Check amends or refuses a plan. Such a change is no switch, so it may not lead kubectl
// to a protected context. If it moves kubectl at all, that is noted for the user.
func (r *Review) Check(before *api.Config, plan *merge.Plan) error {
	r.Moved = ""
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
		r.Moved = fmt.Sprintf("%q was the current context, and now there is none", was)
	case after.Contexts[now] == nil:
	// A sync may give a cluster a new address, but not that of a protected one.
	case sameDestination(before, after) && (sameServer(before, after) || r.protectsCurrent(before) || !r.protectsCurrent(after)):
	case r.protectsCurrent(after):
		r.Moved = fmt.Sprintf(`no context is current, because %q is protected; to go there, run "kcm use %s"`, now, text.Word(now))
		return plan.Unset()
	case now == was && before.Contexts[was] != nil:
		r.Moved = fmt.Sprintf("the current context, %q, now leads to another cluster", now)
	default:
		r.Moved = fmt.Sprintf("the current context is now %q", now)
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
	fingerprint := func(config *api.Config, cluster string) string {
		marks, _ := kubeconfig.EntryMarks(config)
		return kubeconfig.Fingerprint(config.Clusters[cluster], marks[cluster])
	}
	return sameAddress || fingerprint(a, x.Cluster) == fingerprint(b, y.Cluster)
}

func sameServer(a, b *api.Config) bool {
	from, to := a.Clusters[a.Contexts[a.CurrentContext].Cluster], b.Clusters[b.Contexts[b.CurrentContext].Cluster]
	return from == nil || to == nil || from.Server == to.Server
}

// protectsCurrent takes the context for protected if it cannot tell.
func (r *Review) protectsCurrent(config *api.Config) bool {
	all, err := r.Settings()
	if err != nil {
		return true
	}
	view := index.Describe(config)
	current, err := view.Need(config.CurrentContext)
	return err != nil || guard.New(all, view).Protects(current.Context)
}
