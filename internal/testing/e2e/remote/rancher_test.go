package remote

import (
	"fmt"
	"net/http"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin/rancher"
)

func rancherOf(t *testing.T) (*rancher.Server, rancher.State) {
	server := rancher.Start(t)
	state := rancher.State{
		Clusters: []rancher.Cluster{
			{ID: "local", Name: "local", State: "active"},
			{ID: "c-m-1", Name: "shop", State: "active", Labels: map[string]string{"env": "prod"}},
			{ID: "c-m-2", Name: "new", State: "provisioning"},
		},
		Proxy: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "reached ", r.RequestURI) }),
	}
	server.Set(state)
	return server, state
}

const reachShop = "kubectl --context shop.127.0.0.1 get --raw /version"

func TestRancherWithTheLoginOfItsCLI(t *testing.T) {
	u := newUser(t)
	server, state := rancherOf(t)
	u.wants(1, "kcm sync rancher", "no Rancher login", "rancher login")
	server.LogIn(u.Env, rancher.Key)
	u.wants(0, "kcm sync rancher --tag env=prod", "1 added")
	u.wants(0, "kcm sync rancher --prune --save fleet", "added     local.127.0.0.1", "skipped new")
	u.wants(0, "kcm export shop.127.0.0.1", server.URL+"/k8s/clusters/c-m-1\n")
	u.wants(0, reachShop, "reached /k8s/clusters/c-m-1/version")
	u.keepsNo(rancher.Key)

	// A new key needs no sync, and changes nothing in one.
	state.Key = "ext/token-fghij:fake-second-key"
	server.Set(state)
	u.wants(1, "kcm sync", "must authenticate", "rancher login")
	server.LogIn(u.Env, state.Key)
	u.wants(0, reachShop, "reached /k8s/clusters/c-m-1/version")
	u.wants(0, "kcm sync", "nothing written")

	// What another user cannot see is not gone.
	state.Clusters, state.User = nil, "u-guest"
	server.Set(state)
	u.wants(0, "kcm sync", "nothing written")
	state.User = ""
	server.Set(state)
	u.wants(0, "kcm sync", "2 removed")
}

func TestRancherWithAURLAndAKey(t *testing.T) {
	u := newUser(t)
	server, _ := rancherOf(t)
	u.Write(t, "ca.pem", server.CA)
	u.Write(t, "key", rancher.Key+"\n")
	sync := "kcm sync rancher --url " + server.URL + "/v3"
	u.wants(1, sync, "no API key")
	u.wants(1, sync+" --token-file key", "certificate", "--ca-cert")
	u.wants(0, sync+" --token-file key --ca-cert ca.pem --save fleet", "2 added")
	u.wants(0, "cd / && kcm sync && "+reachShop, "nothing written", "reached")
	u.keepsNo(rancher.Key)

	// A key in a variable goes only to the server that it is for, and kubectl does not need the variable.
	withKey := "RANCHER_TOKEN=" + rancher.Key + " " + sync + " --ca-cert ca.pem"
	u.wants(1, "RANCHER_URL=https://other.invalid "+withKey, "no API key")
	u.wants(0, "rm key; "+withKey, "2 updated")
	u.wants(0, reachShop, "reached /k8s/clusters/c-m-1/version")
	u.wants(0, withKey, "nothing written")
}

func TestAPluginWinsOverALaterBuiltInProvider(t *testing.T) {
	u := newUser(t)
	u.Write(t, "output", kubeconfigtest.Single("from-plugin", "https://plugin.invalid", "fake-token"))
	for _, name := range []string{"capi", "rancher", "vault"} {
		u.script("kcm-provider-"+name, `test "$1" = --mine && cat ~/output`)
		u.wants(0, "kcm sync "+name+" --timeout 1m --save old -- --mine", "from-plugin")
		u.wants(0, "kcm sync", "nothing written")
		u.wants(0, "kcm rm '*' && rm "+u.Bin+"/kcm-provider-"+name)
		u.wants(1, "kcm sync", `"args" is for plugin`, "kcm-provider-"+name)
	}
	u.script("kcm-provider-file", "exit 1")
	u.wants(0, "kcm sync file output", "1 added")
	u.wants(1, "kcm sync valut", `the nearest built-in one is "vault"`)
}
