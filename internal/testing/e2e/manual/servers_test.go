package manual

import (
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin/capi"
	"kcm/internal/testing/standin/rancher"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testvault"
)

// addServers gives a machine a management cluster, a Rancher login and a Vault.
func addServers(t *testing.T, env *testenv.Env) {
	t.Helper()
	stored := kubeconfigtest.Single("default", "https://stored.invalid", "fake-token")
	manager := capi.Start(t)
	manager.Set(capi.State{Kubeconfigs: map[string]string{"web": stored}})
	env.Must(t, "kcm", "import", env.Write(t, "new.yaml", kubeconfigtest.Single("management", manager.URL, "fake-token")))

	server := rancher.Start(t)
	server.Set(rancher.State{Clusters: []rancher.Cluster{{ID: "local", Name: "local", State: "active"}}})
	server.LogIn(env, rancher.Key)
	env.Set("RANCHER_URL", server.URL)
	env.Write(t, ".rancher-key", rancher.Key)

	testvault.Start(t, env).Put("clusters/lab", "kubeconfig", stored)
}
