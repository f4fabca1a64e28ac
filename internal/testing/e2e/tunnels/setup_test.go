//go:build linux

package tunnels

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/tunnel"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testsshd"
	"kcm/internal/testing/testterm"
)

const hop = "ssh://" + testsshd.Alias

// A site is a cluster and an sshd, which the tests of one function share.
type site struct {
	*testenv.Env
	cluster *testcluster.Cluster
	sshd    *testsshd.Server
	network *testsshd.Network
}

func newSite(t *testing.T) *site {
	testenv.Long(t, "starts a cluster")
	for _, program := range append(testsshd.Programs, "kubectl") {
		testenv.Need(t, program)
	}
	testenv.Kcm(t)
	s := &site{Env: testenv.New(t)}
	if r := s.Run("unshare", "-rnm", "true"); r.Code != 0 {
		testenv.Missing(t, "an unshare that may make namespaces")
	}
	s.cluster = testcluster.Start(t, s.Env, testcluster.Options{})
	var err error
	s.sshd, err = testsshd.Start(s.Env)
	check.Must(t, err)
	t.Cleanup(s.sshd.Close)
	s.network, err = testsshd.Isolate(s.Env, s.sshd.Address)
	check.Must(t, err)
	t.Cleanup(s.network.Close)
	return s
}

// A user works inside the site's network.
type user struct {
	*testing.T
	*site
}

// test runs a subtest that starts with no kubeconfig, no settings and no tunnel.
func (s *site) test(t *testing.T, name string, run func(u user)) {
	t.Run(name, func(t *testing.T) {
		s.Write(t, s.Kubeconfig, "")
		s.Write(t, ".config/kcm/config.yaml", "")
		s.sshd.Refuse(false)
		defer s.Run("kcm", "tunnel", "stop")
		run(user{t, s})
	})
}

func (u user) command(line string) *exec.Cmd { return u.network.Command("sh", "-c", line) }

// runs checks that a shell command succeeds and prints each phrase.
func (u user) runs(line string, phrases ...string) string {
	u.Helper()
	return u.ends(line, true, phrases)
}

func (u user) fails(line string, phrases ...string) string {
	u.Helper()
	return u.ends(line, false, phrases)
}

func (u user) ends(line string, succeeds bool, phrases []string) string {
	u.Helper()
	r := testenv.Run(u.command(line))
	if (r.Code == 0) != succeeds {
		u.Fatalf("%s: %v", line, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			u.Fatalf("%s: want %q, but got %v", line, phrase, r)
		}
	}
	return r.Stdout
}

// is checks whom the cluster takes the current context's user for.
func (u user) is(name string) {
	u.Helper()
	u.runs("kubectl auth whoami", name)
}

func (u user) tunnels() (all []tunnel.Status) {
	u.Helper()
	check.Must(u, json.Unmarshal([]byte(u.runs("kcm tunnel ls -o json")), &all))
	return all
}

func (u user) awaitState(state string) {
	u.Helper()
	look := func() string { return string(u.tunnels()[0].State) }
	testterm.Await(u, "a tunnel that is "+state, look, func(seen string) bool { return seen == state })
}

func (u user) stopGate() {
	records, err := filepath.Glob(filepath.Join(u.Getenv("XDG_STATE_HOME"), "kcm", "gate", "[0-9]*.json"))
	check.Must(u, err)
	for _, record := range records {
		check.Must(u, os.Remove(record)) // that tells it to leave
	}
}

// logins returns a function that counts the ssh connections made since.
func (u user) logins() func() int {
	before, _ := u.sshd.Logins()
	return func() int {
		total, _ := u.sshd.Logins()
		return total - before
	}
}

// kubeconfigWith returns a file whose one context is current and presents this credential.
func (u user) kubeconfigWith(context string, credential api.AuthInfo) string {
	data, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{context: {Server: u.cluster.URL, CertificateAuthorityData: u.cluster.CA}},
		AuthInfos:      map[string]*api.AuthInfo{context: &credential},
		Contexts:       map[string]*api.Context{context: {Cluster: context, AuthInfo: context}},
		CurrentContext: context,
	})
	check.Must(u, err)
	return string(data)
}

// hasLab gives the user the context "lab", with a static token and a tunnel.
func (u user) hasLab(via string) {
	u.Helper()
	u.Write(u, u.Kubeconfig, u.kubeconfigWith("lab", api.AuthInfo{Token: u.cluster.AdminToken}))
	u.runs("kcm tunnel apply lab --via '"+via+"'", "updated")
}

// A syncBuffer collects a running program's output.
type syncBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

func (b *syncBuffer) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = nil
}
