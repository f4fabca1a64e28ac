package terminal

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/eksentry"
	"kcm/internal/aws/ekstoken"
	"kcm/internal/guard"
	"kcm/internal/guard/clearance"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// AdmitEKSToken asks the guard about a token, and returns when it must end, or zero.
// byID says that the request names its cluster by ID.
func AdmitEKSToken(r ekstoken.Request, byID bool) (time.Time, error) {
	token := guard.EKSToken{
		Target: eksentry.Target{Cluster: r.Cluster, Region: r.Region, Account: cmp.Or(eksentry.RoleAccount(r.RoleARN), r.Account)},
		ByID:   byID,
		Signer: eksentry.Access{Profile: r.Profile, SSOSession: r.SSOSession, SSORole: r.SSORole, RoleARN: r.RoleARN}.WithEnvironment(),
	}
	return admit(r.Flags(), func(g *guard.Guard, files []string) ([]merge.Context, error) {
		return g.ContextsForEKS(token, sync.OnceValues(func() (*api.Config, error) {
			read, err := store.New(files...).Read()
			if err != nil {
				return nil, err
			}
			return merge.NewPlan(read).Config()
		}))
	})
}

// AdmitCredential is AdmitEKSToken for any credential of a synced cluster.
func AdmitCredential(cluster merge.Context) (time.Time, error) {
	flags := map[string]string{"server": cluster.Server, "id": cluster.ID}
	return admit(flags, func(g *guard.Guard, _ []string) ([]merge.Context, error) {
		return g.ContextsOf(cluster), nil
	})
}

// IsConfined reports whether this process runs under "kcm exec" or "kcm shell" with
// --read-only. It looks in three places, so that setting one variable lifts nothing.
func IsConfined() bool {
	confined := os.Getenv(clearance.ReadOnlyVariable) == clearance.Confined ||
		pin.Inherited().IsConfined() || Open("", nil).Pin.IsConfined()
	return confined && !clearance.ForGate()
}

// CheckMayHoldCredential fails in a read-only terminal. The caller adds the remedy.
func (t *Terminal) CheckMayHoldCredential() error {
	if t.IsReadOnly() || os.Getenv(clearance.ReadOnlyVariable) != "" {
		return errors.New("this terminal is read-only, and a real credential would get round that")
	}
	return nil
}

// admit fails unless a real credential may be handed out for the contexts that find
// returns. If none of them is guarded, it leaves a clearance for the same flags.
func admit(flags map[string]string, find func(*guard.Guard, []string) ([]merge.Context, error)) (time.Time, error) {
	var never time.Time
	if clearance.Has(flags) {
		return never, nil
	}
	t := Open("", nil)
	if err := t.CheckMayHoldCredential(); err != nil {
		return never, hint.With(err, `run "kcm use" without --read-only`)
	}
	var basis clearance.Clearance
	basis.RestsOn(kubeconfig.Files(settings.Paths()...)...)
	all, err := t.Settings()
	if err != nil && settings.MayEnforce() {
		return never, err
	} else if err != nil || !guard.New(all, nil).Enforces() {
		basis.GrantAll()
		return never, nil
	}

	// A file in KUBECONFIG can hide a protected context of the usual file by its name.
	if usual := kubeconfig.Paths(""); !slices.Equal(t.Files, usual) {
		if view, err := index.Load(usual); err == nil {
			_ = guard.New(all, view).Remember() // an earlier command has most likely done so
		}
	}
	// A plugin is not told which file its client read, so the usual one counts too.
	files := kubeconfig.Files(slices.Concat(t.Files, kubeconfig.Paths(""))...)
	basis.RestsOn(slices.Concat(files, guard.MemoryPaths())...)
	view, err := index.Load(files)
	if err != nil {
		return never, err
	}
	g := guard.New(all, view)
	contexts, err := find(g, files)
	if err != nil {
		return never, err
	}
	until, err := g.Admit(t.Pin.Holders(), contexts...)
	if err == nil && until.IsZero() {
		basis.Grant(flags)
	}
	return until, err
}
