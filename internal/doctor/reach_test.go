package doctor

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

func TestReachTriesAWholeFleetWithinOneLimit(t *testing.T) {
	testenv.Need(t, "echo")
	cluster := testcluster.Start(t, machine(t), testcluster.Options{})
	// This accepts connections and never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	// This wants a login even for its version, as AKS does.
	strict := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer fake-token" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"kind": "APIVersions", "gitVersion": "v1.30.0"}`)
	}))
	defer strict.Close()
	strictCA := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: strict.Certificate().Raw})

	config, want := api.NewConfig(), map[string]Status{}
	add := func(name string, s Status, server string, ca []byte, plugin ...string) {
		config.Clusters[name] = &api.Cluster{Server: server, CertificateAuthorityData: ca}
		config.AuthInfos[name] = &api.AuthInfo{Exec: &api.ExecConfig{
			Command: plugin[0], Args: plugin[1:], APIVersion: execV1beta1, InteractiveMode: api.NeverExecInteractiveMode,
		}}
		config.Contexts[name], want[name] = &api.Context{Cluster: name, AuthInfo: name}, s
	}
	credential := `{"kind": "ExecCredential", "apiVersion": "` + execV1beta1 + `", "status": {"token": "fake-token"}}`
	add("up, with a plugin that is never needed", OK, cluster.URL, cluster.CA, "false")
	add("wants a login", OK, strict.URL, strictCA, "echo", credential)
	add("wants a login, and gets none", PluginFailed, strict.URL, strictCA, "false")
	// A context whose turn came too late would be skipped, and not unreachable.
	for i := range 150 {
		add(fmt.Sprint("down ", i), Unreachable, "https://"+silent.Addr().String(), cluster.CA, "false")
	}

	results, err := Reach(t.Context(), config, slices.Sorted(maps.Keys(want)), 5*time.Second)
	if err != nil || len(results) != len(want) {
		t.Fatalf("got %+v, %v", results, err)
	}
	for _, c := range results {
		if c.Status != want[c.Context] || strings.HasPrefix(c.Version, "v1.") != (c.Status == OK) {
			t.Errorf("got %+v", c)
		}
	}
}
