package aksentry

import (
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
)

func withUser(user string) Cluster {
	text := strings.Replace(check.Kubeconfig("a", "https://a.invalid"), "token: "+check.Secret, user, 1)
	return Cluster{Resource: Resource{"s", "g", "a"}, Kubeconfig: []byte(text)}
}

func TestTheOldAuthProviderBecomesKubelogin(t *testing.T) {
	entry, err := Build(withUser(`auth-provider: {name: azure, config: {apiserver-id: S, client-id: C, tenant-id: T}}`), "devicecode")
	check.Must(t, err)
	const want = "get-token --login devicecode --server-id S --client-id C --tenant-id T --legacy"
	if got := strings.Join(entry.User.Exec.Args, " "); got != want || entry.User.AuthProvider != nil {
		t.Errorf("got %s", got)
	}
}

func TestUnusableKubeconfigsAreRefused(t *testing.T) {
	for user, want := range map[string]string{
		"exec: {command: other, args: [x]}": "other than kubelogin",
		"{}":                                "no credential",
		"token: [" + check.Secret:           "line",
	} {
		if _, err := Build(withUser(user), ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), check.Secret) {
			t.Errorf("%s: got %v", user, err)
		}
	}
}
