package shells

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

func TestAgainstARealAPIServer(t *testing.T) {
	cluster := testcluster.Start(t, inBash(t).Env, testcluster.Options{})
	cluster.AddNamespace(t, "shop")
	for name, test := range map[string]func(*testing.T, machine, *testcluster.Cluster){
		"namespaces": testNamespaces, "doctor": testDoctorOnline, "oc": testOcBehindTheGate, "k9s": testK9sBehindTheGate,
	} {
		t.Run(name, func(t *testing.T) { test(t, newMachine(t, dialects[0]), cluster) })
	}
}

func testNamespaces(t *testing.T, m machine, cluster *testcluster.Cluster) {
	cluster.AddConfigMap(t, "shop", "api", map[string]string{"KEY_A": "aaa", "KEY_B": "bbb", "LD_PRELOAD": "/evil.so"})
	cluster.AddSecret(t, "shop", "api", map[string]string{"KEY_B": "xxx", "KEY_C": "ccc", "LONG": "only-in-memory"})
	m.Must(t, "kcm", "import", m.Write(t, "a", cluster.Kubeconfig(t, "admin", cluster.AdminToken)), m.Write(t, "l", cluster.Kubeconfig(t, "limited", cluster.LimitedToken)))
	s := m.open()
	s.run("kcm use admin", 0)

	s.run("kcm ns | cat", 0, "kube-system", "shop")
	s.run("kcm ns shpo", 1, `the nearest is "shop"`, "--force")
	s.run("kcm ns shop", 0, "<admin:shop>")
	s.run("kubectl get configmap api", 0)
	s.run("kcm ns later --force", 0, "<admin:later>")
	s.run("kcm use limited", 0)
	s.run("kcm ns unknown", 0, "warning", "<limited:unknown>")
	s.run("kcm use - && kcm ns -", 0, "<admin:shop>")

	// The list is refreshed from the cluster while the picker is open.
	cluster.AddNamespace(t, "brand-new")
	s.begin("kcm ns")
	s.await("brand-new")
	s.term.Type("brand\r")
	s.end(0)
	s.run("kcm current -n", 0, "<admin:brand-new>")
	s.run("kcm use dev", 0)
	s.begin("kcm use m")
	s.await("limited")
	s.term.Type(" admin\t")
	s.await("kube-public")
	s.term.Type("public\r")
	if shown := s.end(0); !strings.Contains(shown, "<admin:kube-public>") {
		t.Errorf("after Tab the terminal shows:\n%s", shown)
	}

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	m.Must(t, "kubectl", "config", "set-cluster", "dev", "--server", "https://"+silent.Addr().String())
	s.run("kcm use dev && kcm ns offline", 0, "cannot check", "<dev:offline>")

	m.program("show", `echo "saw $KEY_A,$KEY_B,$KEY_C,$LD_PRELOAD."; ! grep -rs "$LONG" "$HOME" "$TMPDIR"`)
	const line = "kcm exec admin -n shop --env-from configmap/api --env-from secret/api "
	s.run(line+"-- show", 0, "saw aaa,xxx,ccc,.", "LD_PRELOAD")
	s.run(line+"--env KEY_B=mine -- show", 0, "saw aaa,mine,ccc,.")
	s.run(line+"--env-from secret/missing -- touch ran", 1, "missing")
	s.run("test -e ran", 1)
}

func testDoctorOnline(t *testing.T, m machine, cluster *testcluster.Cluster) {
	m.Write(t, m.Kubeconfig, cluster.Kubeconfig(t, "admin", cluster.AdminToken))
	if r := m.Must(t, "kcm", "doctor", "--online"); !regexp.MustCompile(`(?m)^admin +ok +v1\.`).MatchString(r.Stdout) {
		t.Errorf("got %v", r)
	}
	m.Must(t, "kcm", "import", m.Write(t, "wrong", cluster.Kubeconfig(t, "wrong", "fake-wrong")))
	if r := m.Run("kcm", "doctor", "--online"); r.Code != 1 || !regexp.MustCompile(`(?ms)^wrong +unauthorised .*connected to 1 of 2`).MatchString(r.Stdout) {
		t.Errorf("got %v", r)
	}
}

// onGuarded opens a terminal on "live", which is read-only.
func (m machine) onGuarded(cluster *testcluster.Cluster) *session {
	m.t.Helper()
	m.Write(m.t, m.Kubeconfig, cluster.Kubeconfig(m.t, "live", cluster.AdminToken))
	m.Must(m.t, "kcm", "protect", "live", "--access", "read-only")
	s := m.open()
	s.run("kcm use live", 0)
	return s
}

// "oc project" makes a context, a cluster and a user from the address and the login that it sees.
func testOcBehindTheGate(t *testing.T, m machine, cluster *testcluster.Cluster) {
	testenv.Need(t, "oc")
	s := m.onGuarded(cluster)
	for _, namespace := range []string{"shop", "default", "shop"} {
		s.run("oc project "+namespace, 0, ":"+namespace+" [read-only]>")
		s.run("oc get configmaps", 0)
		s.run("oc create configmap by-oc", 1, "is read-only")
	}
	c := m.config()
	for _, context := range c.Contexts {
		if context.Cluster != "live" || context.AuthInfo != "live" {
			m.failWithFile("want every context on the real entries")
		}
	}
	if len(c.Contexts) > 3 || names(c.Clusters) != "live" || names(c.AuthInfos) != "live" || c.Clusters["live"].Server != cluster.URL {
		m.failWithFile("want one cluster and one user")
	}
}

func testK9sBehindTheGate(t *testing.T, m machine, cluster *testcluster.Cluster) {
	testenv.Need(t, "k9s")
	m.Set("K9S_CONFIG_DIR", m.Home+"/k9s")
	m.Write(t, "k9s/config.yaml", "k9s: {skipLatestRevCheck: true}\n")
	m.Write(t, "k9s/clusters/live/live/config.yaml", "k9s: {cluster: live, readOnly: true}\n")
	s := m.onGuarded(cluster)
	s.begin("k9s --logoless --splashless --command namespaces")
	if shown, mode := s.await(`Context: +live +\[(RW?)\]`); mode[1] != "R" {
		t.Errorf("k9s has not found its setting:\n%s", shown)
	}
	s.term.Type("\x03")
	s.end(0)
}
