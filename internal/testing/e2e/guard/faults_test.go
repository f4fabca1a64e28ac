//go:build unix

package guard

import (
	"crypto/tls"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// onProd returns a terminal that has read from a read-only prod, so the gate is running.
func (m machine) onProd() terminal {
	m.t.Helper()
	m.protect("read-only")
	term := m.open()
	term.works("kcm use prod; kubectl get configmap greeting")
	return term
}

// stillGuards checks that reads pass and changes do not.
func (m machine) stillGuards(term terminal) {
	m.t.Helper()
	term.works("kubectl get configmap greeting")
	term.fails("kubectl create configmap after-fault", "read-only")
	m.holds("after-fault", false)
}

// killGate kills the gate that this test's clients started, and waits for its port.
func (m machine) killGate() net.Listener {
	m.t.Helper()
	port, pid := m.gate()
	gate, err := os.FindProcess(pid)
	if err != nil || pid <= 0 || gate.Kill() != nil {
		m.t.Fatalf("the gate, process %d, is not running", pid)
	}
	var listener net.Listener
	testterm.Await(m.t, "the gate's port", func() string {
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return fmt.Sprint(err)
	}, func(string) bool { return err == nil })
	return listener
}

func (m machine) pin(term terminal) *api.Config {
	m.t.Helper()
	return kubeconfigtest.Load(m.t, []byte(m.Read(m.t, term.works("echo $KUBECONFIG"))))
}

// plugin runs the plugin that a context has in the terminal's pin.
func (m machine) plugin(term terminal, context string, variables ...string) testenv.Result {
	m.t.Helper()
	pin := m.pin(term)
	plugin := pin.AuthInfos[pin.Contexts[context].AuthInfo].Exec
	cmd := m.Command(plugin.Command, plugin.Args...)
	cmd.Env = slices.Concat(cmd.Env, variables, []string{plugin.Env[0].Name + "=" + plugin.Env[0].Value})
	return testenv.Run(cmd)
}

// client returns what a program that stays running has of prod: the gate's address, and
// one local token.
func (m machine) client(term terminal) *rest.Config {
	m.t.Helper()
	pin, r := m.pin(term), m.plugin(term, "prod")
	cluster, token := pin.Clusters[pin.Contexts["prod"].Cluster], regexp.MustCompile(`kcm-local-[^"]+`).FindString(r.Stdout)
	if token == "" {
		m.t.Fatal(r)
	}
	return &rest.Config{Host: cluster.Server, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: cluster.CertificateAuthority}}
}

// status returns the code with which a read is answered, or 0 if it is not.
func (m machine) status(config *rest.Config) int {
	m.t.Helper()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		m.t.Fatal(err)
	}
	resp, err := client.Get(config.Host + "/api/v1/namespaces/default/configmaps/greeting")
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func (m machine) testKilled() {
	term := m.onProd()
	running := m.client(term)
	if got := m.status(rest.AnonymousClientConfig(running)); got != http.StatusUnauthorized {
		m.t.Errorf("without a token, the gate answers %d", got)
	}
	if err := m.killGate().Close(); err != nil {
		m.t.Fatal(err)
	}
	if got := m.status(running); got != 0 {
		m.t.Errorf("a dead gate answers %d", got)
	}
	m.stillGuards(term)
	if got := m.status(running); got != http.StatusOK {
		m.t.Errorf("the new gate answers the old token with %d", got)
	}

	// Without its key, a pin fails once and is renewed.
	m.Write(m.t, filepath.Join(m.Getenv("XDG_STATE_HOME"), "kcm/gate/identity.json"), "{")
	term.fails("kubectl get configmap greeting", "run the command again")
	m.stillGuards(term)
}

func (m machine) testCrowd() {
	m.protect("read-only")
	term := m.open()
	term.works("kcm use prod")
	pin := term.works("echo $KUBECONFIG")
	var clients sync.WaitGroup
	var gates sync.Map
	for range 50 {
		clients.Go(func() {
			if r := m.Run("kubectl", "--kubeconfig", pin, "get", "--raw", "/readyz"); r.Stdout != "ok" {
				m.t.Error(r)
			}
			_, pid := m.gate()
			gates.Store(pid, true)
		})
	}
	clients.Wait()
	_, last := m.gate()
	for pid := range gates.Range {
		if pid != last {
			m.t.Errorf("both %d and %d have been the gate", pid, last)
		}
	}
}

func (m machine) testPortTaken() {
	term := m.onProd()
	running := m.client(term)
	before, _ := m.gate()

	var requests atomic.Int32
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	if err := other.Listener.Close(); err != nil {
		m.t.Fatal(err)
	}
	other.Listener, other.TLS = m.killGate(), &tls.Config{}
	other.StartTLS()
	defer other.Close()

	if got := m.status(running); got != 0 {
		m.t.Errorf("a running client took the answer %d", got)
	}
	term.fails("kubectl get configmap greeting", "another program has taken the gate's port", "run the command again")
	m.stillGuards(term)
	if after, _ := m.gate(); after == before || requests.Load() != 0 {
		m.t.Errorf("the gate went from port %d to %d, and the other program got %d requests", before, after, requests.Load())
	}
}

func (m machine) testUpgrade() {
	// Bytes at its end make a program another build.
	install := func(ending string) {
		m.t.Helper()
		m.Must(m.t, "sh", "-c", `cp "$0" "$1.new" && printf "$2" >>"$1.new" && mv "$1.new" "$1"`, testenv.Kcm(m.t), filepath.Join(m.Bin, "kcm"), ending)
	}
	install("")
	defer os.Remove(filepath.Join(m.Bin, "kcm"))
	term := m.onProd()
	running := m.client(term)
	term.works("kubectl get configmaps --watch >upgrade-watch 2>&1 &")
	m.awaitFile("upgrade-watch", "greeting")
	_, before := m.gate()

	install("")
	m.stillGuards(term)
	if _, after := m.gate(); after != before {
		m.t.Error("a copy of the same program replaced the gate")
	}
	install("2")
	m.stillGuards(term)
	if _, after := m.gate(); after == before {
		m.t.Error("the old program is still the gate")
	}
	if got := m.status(running); got != http.StatusOK {
		m.t.Errorf("a client from before gets %d", got)
	}
	m.cluster.AddConfigMap(m.t, "default", "after-upgrade", nil)
	m.awaitFile("upgrade-watch", "after-upgrade")
}

func (m machine) testLeaks() {
	term := m.onProd()
	token := m.client(term).BearerToken
	term.works("kubectl config view --raw --flatten >copy.yaml")
	cluster := m.pin(term).Contexts["prod"].Cluster
	for _, line := range []string{
		"kubectl config set-context --current --namespace shop",
		"kubectl config set-context second --cluster " + cluster + " --user kcm-gate:prod",
		"kubectl config set-cluster " + cluster + " --tls-server-name 127.0.0.1",
		"kubectl config set-credentials kcm-gate:prod --exec-env A=b",
		"kubectl config rename-context prod live",
		"kubectl config set-cluster new --server https://new.invalid",
		"kcm exec live -- kubectl config set-context third --cluster " + cluster + " --user kcm-gate:live",
	} {
		term.works(line + " && __kcm_hook")
	}
	term.fails("kcm import copy.yaml", "leads to the guard's gate")
	term.works("kcm export '*' >export.yaml; kcm export live --kubeconfig $KUBECONFIG >>export.yaml")
	for _, context := range []string{"live", "second", "third"} {
		term.works("kubectl config view --minify --context "+context, "/kcm-gate-")
		term.fails("kubectl --context "+context+" -n default create configmap leaked", "is read-only")
	}

	files := []string{m.Kubeconfig, filepath.Join(m.Home, "export.yaml")}
	state := filepath.Join(m.Getenv("XDG_STATE_HOME"), "kcm")
	err := filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "pins" || entry.Name() == "gate") {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		m.t.Fatal(err)
	}
	// Revisions may be compressed, so they are also read as the user would.
	texts := map[string]string{"history": term.works("for n in $(seq 12); do kcm history --revision $n; done; kcm history")}
	for _, path := range files {
		texts[path] = m.Read(m.t, path)
	}
	for where, text := range texts {
		for _, trace := range []string{"/kcm-gate-", "__gate", "kcm-route-", token} {
			if strings.Contains(text, trace) {
				m.t.Errorf("%s holds %.20s", where, trace)
			}
		}
	}
}
