package doctor

import (
	"net"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
)

func TestOnlineTellsTheFailuresApart(t *testing.T) {
	cluster := testcluster.Start(t, machine(t), testcluster.Options{})
	// This accepts connections and never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	config := api.NewConfig()
	add := func(s Status, server string, ca []byte, user api.AuthInfo) {
		name := string(s)
		config.Clusters[name], config.AuthInfos[name] = &api.Cluster{Server: server, CertificateAuthorityData: ca}, &user
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	admin := api.AuthInfo{Token: cluster.AdminToken}
	add(OK, cluster.URL, cluster.CA, admin)
	add(Unreachable, "https://"+silent.Addr().String(), cluster.CA, admin)
	add(Untrusted, cluster.URL, standin.CA(), admin)
	add(Unauthorised, cluster.URL, cluster.CA, api.AuthInfo{Token: "fake-wrong"})
	add(PluginFailed, cluster.URL, cluster.CA, api.AuthInfo{Exec: &api.ExecConfig{Command: "false", APIVersion: execV1beta1, InteractiveMode: api.NeverExecInteractiveMode}})
	add(Unusable, "", nil, admin)

	results, err := Online(t.Context(), config, 5*time.Second)
	if err != nil || len(results) != len(config.Contexts) {
		t.Fatalf("got %+v, %v", results, err)
	}
	for _, c := range results {
		if string(c.Status) != c.Context || c.Failed() == (c.Remedy == "") || c.Status == OK && !strings.HasPrefix(c.Version, "v1.") {
			t.Errorf("got %+v", c)
		}
	}
}
