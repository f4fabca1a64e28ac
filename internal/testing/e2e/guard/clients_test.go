//go:build unix

package guard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/clients"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func (m machine) testClients() {
	m.protect("read-only")
	for _, client := range clients.Names {
		m.t.Run(client, func(t *testing.T) {
			m := machine{m.Env, m.cluster, t}
			clients.Install(t, m.Env, client)
			term, create := m.open(), fmt.Sprintf("with-%s create by-%[1]s", client)
			term.works("kcm use prod")
			term.works("with-"+client+" read greeting", "hello")
			term.fails(create, "kcm unlock prod")
			m.holds("by-"+client, false)
			term.works("kcm unlock --yes")
			term.works(create)
			m.holds("by-"+client, true)
		})
	}
}

func (m machine) testKubectl() {
	m.protect("read-only")
	m.Write(m.t, "map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {value: changed}}")
	version := func() string { return m.admin("get", "configmap", "greeting", "-o", "yaml").Stdout }
	before := version()
	term := m.open()
	term.works("kcm use dev")
	term.works("k() { kubectl --context prod \"$@\"; }")
	for line, shown := range map[string]string{
		"k get --raw /readyz":                                             "ok",
		"k auth can-i delete pods":                                        "yes",
		"k auth can-i delete pods --as nobody || true":                    "no",
		"k auth whoami":                                                   "Username",
		"k explain configmap.data":                                        "FIELD: data",
		"k describe configmap greeting":                                   "hello",
		"k diff -f map.yaml; test $? = 1":                                 "+ value: changed",
		"k diff --server-side --force-conflicts -f map.yaml; test $? = 1": "+ value: changed",
		"k apply -f map.yaml --dry-run=server":                            "server dry run",
		"k delete configmap greeting --dry-run=server":                    "server dry run",
		"k create namespace tried --dry-run=server":                       "server dry run",
	} {
		term.works(line, shown)
	}
	for _, line := range []string{
		"k apply -f map.yaml", "k delete configmap greeting", "k label configmap greeting a=b", "k create token default",
		"k delete --raw '/api/v1/namespaces/default/configmaps/greeting?dryRun=All' -f <(echo {})",
	} {
		term.fails(line, "prod is read-only", "kcm unlock prod")
	}
	if after := version(); after != before {
		m.t.Errorf("the server now holds\n%s", after)
	}

	m.protect("locked")
	term.fails("k get configmap greeting", "prod is locked", "kcm unlock prod")
	term.fails("rm -rf ~/.kube/cache; k get configmap greeting", "prod is locked", "kcm unlock prod")
	term.works("kcm unlock prod --yes && k get configmap greeting")
}

func (m machine) testCredentials() {
	plugin := func(name string, status map[string]string) *api.AuthInfo {
		const version = "client.authentication.k8s.io/v1"
		encoded, err := json.Marshal(status)
		if err != nil {
			m.t.Fatal(err)
		}
		reply := m.Write(m.t, name+".json", fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","status":%s}`, version, encoded))
		// It answers only in the client's own environment, with its entry's variables and cluster.
		script := `test "$OF_CLIENT $OF_ENTRY" = "a b" && echo "$KUBERNETES_EXEC_INFO" | grep -q "` + m.cluster.URL + `" && cat ` + reply
		return &api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: version, Command: m.program(name, script), Env: []api.ExecEnvVar{{Name: "OF_ENTRY", Value: "b"}},
			InteractiveMode: api.NeverExecInteractiveMode, ProvideClusterInfo: true,
		}}
	}
	c := m.cluster
	m.Write(m.t, ".kube/token", c.AdminToken+"\n")
	m.Write(m.t, ".kube/ca.pem", string(c.CA))
	m.Write(m.t, ".kube/me.crt", c.ClientCert)
	m.Write(m.t, ".kube/me.key", c.ClientKey)
	users := map[string]struct {
		*api.AuthInfo
		who string
	}{
		"token":       {&api.AuthInfo{Token: c.LimitedToken}, testcluster.LimitedUser},
		"token-file":  {&api.AuthInfo{TokenFile: "token"}, "admin"},
		"certificate": {&api.AuthInfo{ClientCertificateData: []byte(c.ClientCert), ClientKeyData: []byte(c.ClientKey)}, testcluster.CertifiedUser},
		"cert-files":  {&api.AuthInfo{ClientCertificate: "me.crt", ClientKey: "me.key"}, testcluster.CertifiedUser},
		"as":          {&api.AuthInfo{Token: c.AdminToken, Impersonate: "modest"}, "modest"},
		"oidc":        {&api.AuthInfo{AuthProvider: &api.AuthProviderConfig{Name: "oidc", Config: map[string]string{"id-token": c.AdminToken}}}, "admin"},
		"plugin":      {plugin("token-plugin", map[string]string{"token": c.AdminToken}), "admin"},
		"cert-plugin": {plugin("cert-plugin", map[string]string{"clientCertificateData": c.ClientCert, "clientKeyData": c.ClientKey}), testcluster.CertifiedUser},
	}
	config, err := clientcmd.Load([]byte(m.Read(m.t, m.Kubeconfig)))
	if err != nil {
		m.t.Fatal(err)
	}
	config.Clusters["by-hand"] = &api.Cluster{Server: c.URL, CertificateAuthority: "ca.pem"}
	for name, user := range users {
		config.AuthInfos[name], config.Contexts[name] = user.AuthInfo, &api.Context{Cluster: "by-hand", AuthInfo: name}
	}
	m.Write(m.t, m.Kubeconfig, kubeconfigtest.Write(m.t, config))

	// The rule names none of these contexts, but they lead to its cluster.
	m.protect("read-only")
	term := m.open()
	term.works("kcm use dev; export OF_CLIENT=a")
	for name, user := range users {
		if got := term.works("kubectl --context " + name + " auth whoami -o 'jsonpath={.status.userInfo.username}'"); got != user.who {
			m.t.Errorf("%s logs in as %q", name, got)
		}
		term.fails("kubectl --context "+name+" create configmap by-twin", "is read-only")
	}
	m.holds("by-twin", false)

	// A local token is kept for the next call, but not past a change of what it was made from.
	m.Write(m.t, ".kube/token", c.LimitedToken)
	term.works("kubectl --context token-file auth whoami", testcluster.LimitedUser)
	const library = "init k8s.io/client-go/tools/clientcmd "
	for _, context := range []string{"token", "prod"} {
		m.plugin(term, context)
		if traced := m.plugin(term, context, "GODEBUG=inittrace=1"); traced.Code != 0 || strings.Contains(traced.Stderr, library) {
			m.t.Errorf("for %s, the plugin started the libraries: %v", context, traced)
		}
	}
	term.fails("AWS_SECRET_ACCESS_KEY=wrong kubectl --context prod auth whoami", "Unauthorized")
	term.fails("OF_CLIENT=z kubectl --context plugin auth whoami", "credential plugin token-plugin failed")
}

func (m machine) testK9s() {
	testenv.Need(m.t, "k9s")
	m.protect("read-only")
	m.cluster.AddNamespace(m.t, "viewed")
	m.cluster.AddConfigMap(m.t, "viewed", "in-k9s", nil)
	m.Write(m.t, ".config/k9s/config.yaml", "k9s: {skipLatestRevCheck: true}\n")
	screen := testterm.NewSilent(m.t, 200, 40)
	wait := screen.Start(m.Command("env", "TERM=xterm", "kcm", "exec", "prod", "--",
		"k9s", "--logoless", "--splashless", "--namespace", "viewed", "--command", "configmaps"))
	screen.Await("in-k9s")
	screen.Type("\x04") // Ctrl-D deletes
	screen.Await("Propagation")
	screen.Type("\t\r")
	screen.Await("read-only")
	screen.Type("\x03")
	wait()
	if r := m.admin("get", "configmap", "in-k9s", "--namespace", "viewed"); r.Code != 0 {
		m.t.Error(r)
	}
}
