package gate

import (
	"context"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
)

// AllowOwnReads lets "kcm token" answer the plugins in config, for reads that kcm makes
// itself and that therefore need no gate. It returns why the other contexts may not be read.
// unlocked says that the caller is about to be given an unlock.
func AllowOwnReads(config *api.Config, g *guard.Guard, caller policy.Caller, unlocked bool) (refused map[string]error, err error) {
	if !g.Guards() && !caller.Restrictions.Any() {
		return nil, nil
	}
	if _, err := LoadIdentity(context.Background()); err != nil { // its only wait has a limit
		return nil, err
	}
	refused, pass := map[string]error{}, api.ExecEnvVar{Name: ready.PassVariable, Value: ready.Pass()}
	for _, c := range g.Contexts() {
		err := policy.Decide(g.Situation(caller, c), policy.Action{Kind: policy.Read, Text: "read"}).Err()
		if user := config.AuthInfos[c.User]; err != nil && !unlocked {
			refused[c.Name] = err
		} else if user != nil && user.Exec != nil && !slices.Contains(user.Exec.Env, pass) {
			user.Exec.Env = append(user.Exec.Env, pass)
		}
	}
	return refused, nil
}
