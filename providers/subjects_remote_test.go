package providers_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	check "kcm/internal/testing/providertest"
	capiStandIn "kcm/internal/testing/standin/capi"
	rancherStandIn "kcm/internal/testing/standin/rancher"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testvault"
	"kcm/providers/capi"
	"kcm/providers/rancher"
	"kcm/providers/vault"
)

func init() {
	subjects["capi"], subjects["rancher"], subjects["vault"] = capiSubject, rancherSubject, vaultSubject
}

// proxied names the providers whose clusters keep one address, wherever they move.
var proxied = []string{"rancher"}

func capiSubject(t *testing.T, env *testenv.Env) subject {
	manager := capiStandIn.Start(t)
	file := env.Write(t, "management.yaml", check.Kubeconfig("management", manager.URL))
	holds := func(h hosts) {
		kubeconfigs := map[string]string{}
		for name, host := range h {
			kubeconfigs[name] = kubeconfigOf(name, host)
		}
		manager.Set(capiStandIn.State{Kubeconfigs: kubeconfigs})
	}
	failing := func(request string, status int) func() {
		two := map[string]string{"b": kubeconfigOf("b", "192.0.2.2"), "c": ""}
		return func() { manager.Set(capiStandIn.State{Kubeconfigs: two, Failing: request, Status: status}) }
	}
	return subject{&capi.Provider{Context: "management", Files: []string{file}}, holds, map[string]func(){
		"an expired login":      failing("/", http.StatusUnauthorized),
		"a denial":              failing("/clusters", http.StatusForbidden),
		"a removed resource":    failing("/clusters", http.StatusNotFound),
		"an expired next page":  failing("continue=1", http.StatusGone),
		"an outage of its APIs": failing("/apis", http.StatusServiceUnavailable),
	}}
}

func rancherSubject(t *testing.T, env *testenv.Env) subject {
	server := rancherStandIn.Start(t)
	server.LogIn(env, rancherStandIn.Key)
	clusters := func(names ...string) (list []rancherStandIn.Cluster) {
		for _, name := range names {
			list = append(list, rancherStandIn.Cluster{ID: "c-" + name, Name: name, State: "active"})
		}
		return list
	}
	holds := func(h hosts) { server.Set(rancherStandIn.State{Clusters: clusters(slices.Sorted(maps.Keys(h))...)}) }
	failing := func(state rancherStandIn.State) func() {
		state.Clusters = clusters("b", "c")
		return func() { server.Set(state) }
	}
	return subject{&rancher.Provider{}, holds, map[string]func(){
		"an expired key":         failing(rancherStandIn.State{Key: "token-other:key"}),
		"an outage":              failing(rancherStandIn.State{FailingPage: 1}),
		"a failed second page":   failing(rancherStandIn.State{FailingPage: 2}),
		"a link to another host": failing(rancherStandIn.State{NextHost: env.AWS.URL}),
	}}
}

func vaultSubject(t *testing.T, env *testenv.Env) subject {
	const reading = `path "secret/*" { capabilities = ["read", "list"] }` + "\n"
	server := testvault.Start(t, env)
	env.Unset("VAULT_TOKEN")
	holds := func(h hosts) {
		server.SetPolicy(reading)
		env.Write(t, ".vault-token", server.Token())
		for _, name := range []string{"a", "b", "team/x"} {
			server.Call(http.MethodDelete, "secret/metadata/clusters/"+name, "")
		}
		for name, host := range h {
			server.Put("clusters/"+name, "kubeconfig", kubeconfigOf(name, host))
		}
	}
	denying := func(path string) func() {
		return func() {
			server.Put("clusters/team/x", "password", "fake-password")
			server.SetPolicy(reading + fmt.Sprintf(`path %q { capabilities = ["deny"] }`, path))
		}
	}
	return subject{&vault.Provider{Paths: []string{"secret/clusters"}}, holds, map[string]func(){
		"an expired token":  func() { env.Write(t, ".vault-token", "fake-expired") },
		"a denied list":     denying("secret/metadata/*"),
		"a denied folder":   denying("secret/metadata/clusters/team*"),
		"a denied secret":   denying("secret/data/clusters/team/x"),
		"a damaged secret":  func() { server.Put("clusters/a", "kubeconfig", "contexts: [") },
		"an emptied secret": func() { server.Put("clusters/a", "kubeconfig", "") },
	}}
}
