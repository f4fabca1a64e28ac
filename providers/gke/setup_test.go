package gke_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/standin/gcp"
	"kcm/internal/testing/testenv"
	"kcm/merge"
	"kcm/providers/gke"
)

const plugin = "gke-gcloud-auth-plugin"

func program(t *testing.T, env *testenv.Env, path, script string) string {
	t.Helper()
	path = env.Write(t, path, "#!/bin/sh\n"+script+"\n")
	check.Must(t, os.Chmod(path, 0o700))
	return path
}

// configure gives gcloud properties beside its project.
func configure(t *testing.T, env *testenv.Env, core, proxy string) {
	t.Helper()
	program(t, env, filepath.Join(env.Bin, "gcloud"), fmt.Sprintf(
		`echo '{"credential": {"access_token": %q}, "configuration": {"properties": {"core": {%s "project": "p"}, "proxy": {%s}}}}'`,
		gcp.Token, core, proxy))
}

func TestThePluginIsFoundAsGcloudFindsIt(t *testing.T) {
	env, cloud := start(t)
	cloud.AddCluster(gcp.Cluster{Name: "a"})
	runs := func(want string) {
		t.Helper()
		if got := check.One(t, gke.Provider{}).Clusters[0].User.Exec.Command; got != want {
			t.Errorf("the entry runs %s, want %s", got, want)
		}
	}
	runs(plugin)

	inSDK, onPath := program(t, env, "sdk/bin/"+plugin, ""), filepath.Join(env.Bin, "gcloud")
	gcloud := filepath.Join(env.Home, "sdk/bin/gcloud")
	check.Must(t, os.Rename(onPath, gcloud))
	check.Must(t, os.Symlink(gcloud, onPath))
	runs(inSDK)

	check.Must(t, os.Remove(onPath))
	program(t, env, onPath, fmt.Sprintf(`if [ "$1" = info ]; then echo "$HOME/sdk"; else exec %q "$@"; fi`, gcloud))
	runs(inSDK)

	program(t, env, filepath.Join(env.Bin, plugin), "")
	runs(plugin)
}

func TestAClosedDNSEndpointIsRefused(t *testing.T) {
	_, cloud := start(t)
	cloud.AddCluster(gcp.Cluster{Name: "a", DNSEndpoint: "a.gke.invalid", DNSClosed: true})
	cloud.AddCluster(gcp.Cluster{Name: "b", DNSEndpoint: "b.gke.invalid", DNSClosed: true, IPEndpointsOff: true})
	l := check.One(t, gke.Provider{})
	check.Whole(t, l, "a.europe-west1.acme-dev")
	check.Explains(t, l.Skipped[0].Err, "closed", "update b", "--enable-dns-access")
	if l := check.One(t, gke.Provider{DNSEndpoint: true}); len(l.Clusters) != 0 || len(l.Skipped) != 2 {
		t.Errorf("got %+v", l)
	}
}

func TestGcloudsCertificateAuthorityIsTrusted(t *testing.T) {
	env, _ := start(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	defer server.Close()
	t.Setenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER", server.URL)
	check.Explains(t, check.One(t, gke.Provider{}).Err, "certificate")

	ca := env.Write(t, "ca.pem", "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	configure(t, env, fmt.Sprintf(`"custom_ca_certs_file": %q,`, ca), "")
	check.Whole(t, check.One(t, gke.Provider{}))
	t.Setenv("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", env.Write(t, "empty.pem", ""))
	check.Fails(t, gke.Provider{}, "no PEM certificate", "gcloud config unset")
}

func TestGcloudsProxyIsUsed(t *testing.T) {
	env, _ := start(t)
	// This proxy answers by itself, and forwards nothing.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == env.AWS.Host && strings.HasSuffix(r.Header.Get("Proxy-Authorization"), base64.StdEncoding.EncodeToString([]byte("me:p@ss"))) {
			_, _ = io.WriteString(w, "{}")
		}
	}))
	defer proxy.Close()
	address, err := url.Parse(proxy.URL)
	check.Must(t, err)
	configure(t, env, "", fmt.Sprintf(`"type": "http", "address": "127.0.0.1", "port": %q, "username": "me", "password": "p@ss"`, address.Port()))
	check.Whole(t, check.One(t, gke.Provider{}))

	t.Setenv("CLOUDSDK_PROXY_TYPE", "socks4")
	check.Fails(t, gke.Provider{}, "only http and socks5")
	configure(t, env, "", "")
	check.Fails(t, gke.Provider{}, "proxy/address")
}

func TestAProjectThatIsNoLongerSeenIsStale(t *testing.T) {
	start(t)
	p := gke.Provider{Known: []merge.Context{
		{Provider: "gke", Scope: "lost", ID: "a"}, {Provider: "gke", Scope: gcp.DefaultProject, ID: "b"}, {Provider: "terraform", Scope: "state", ID: "c"},
	}}
	check.One(t, p)
	p.AllProjects = true
	all := check.Listings(t, p)
	if lost := all[len(all)-1]; len(all) != 2 || lost.Complete || len(lost.Stale) != 1 || lost.Stale[0].ID != "a" {
		t.Errorf("got %+v", all)
	}
}
