package vault

import (
	"errors"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/vaultapi"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/merge"
)

// withoutCredential replaces an entry's credential by the command that fetches it.
// It fails for an entry that would still put a secret into the kubeconfig.
func withoutCredential(entry *merge.Cluster, fetch *api.ExecConfig) error {
	const remedy = "store a kubeconfig with a token or a client certificate"
	user := &entry.User
	for _, address := range []string{entry.Cluster.Server, entry.Cluster.ProxyURL} {
		if secret.URL(address) != address {
			return hint.With(errors.New("an address in it holds a password or a query"), "take that out of the stored kubeconfig")
		}
	}
	switch {
	case vaultapi.CanBeFetched(user):
		*user = api.AuthInfo{
			Exec:        fetch,
			Impersonate: user.Impersonate, ImpersonateUID: user.ImpersonateUID,
			ImpersonateGroups: user.ImpersonateGroups, ImpersonateUserExtra: user.ImpersonateUserExtra,
		}
	case user.Password != "" || user.AuthProvider != nil || len(user.ClientKeyData) > 0:
		return hint.With(errors.New("its credential is of a kind that kubectl cannot take from a plugin"), remedy)
	case user.Exec != nil && holdsSecret(user.Exec):
		return hint.With(errors.New("its exec block seems to hold a secret, which would enter the kubeconfig"), remedy)
	}
	return nil
}

func holdsSecret(e *api.ExecConfig) bool {
	return secret.Command(e.Command) != e.Command || !slices.Equal(secret.Args(e.Args), e.Args) ||
		slices.ContainsFunc(e.Env, func(v api.ExecEnvVar) bool { return !secret.Harmless(v.Name) })
}
