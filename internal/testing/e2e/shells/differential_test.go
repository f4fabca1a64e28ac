package shells

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the random edits")
	prompts = flag.Int("prompts", 10, "how many prompts the random edits are spread over")
)

// pin returns the terminal's kubeconfig.
func (s *session) pin() string {
	s.t.Helper()
	s.run(`printf %s "$KUBECONFIG" >~/pin-path`, 0)
	return s.Read(s.t, "pin-path")
}

// A python is one process of the Python client, which loads and saves a kubeconfig as it does to renew a login.
type python struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func (m machine) startPython() python {
	m.t.Helper()
	cmd := m.Command(filepath.Join(filepath.Dir(testenv.Need(m.t, "helm")), "python"), "-u", "-c", `
import sys
sys.stderr = sys.stdout
from kubernetes.config.kube_config import KubeConfigMerger
for line in sys.stdin:
    verb, *words = line.rstrip("\n").split("\t")
    if verb == "load":
        files = KubeConfigMerger(words[0])
    else:
        files.config["users"].get_with_name(words[0])["user"].value["token"] = words[1]
        files.save_changes()
    print("done")
`)
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if errIn != nil || errOut != nil || cmd.Start() != nil {
		testenv.Missing(m.t, "the Python client")
	}
	m.t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	return python{m.t, in, bufio.NewReader(out)}
}

func (p python) ask(words ...string) {
	p.t.Helper()
	fmt.Fprintln(p.in, strings.Join(words, "\t"))
	if answer, _ := p.out.ReadString('\n'); answer != "done\n" {
		rest, _ := io.ReadAll(p.out)
		p.t.Fatalf("%q: %s%s", words, answer, rest)
	}
}

// randomEdit returns a command line that makes sense both in a pin and in the plain file.
// It is "" if this draw found none. value has not been used before.
func randomEdit(r *rand.Rand, pinned, plain *api.Config, value string) string {
	pick := func(names ...string) string {
		if len(names) == 0 {
			return "NONE"
		}
		return names[r.IntN(len(names))]
	}
	context, cluster, user := pick(inBoth(pinned.Contexts, plain.Contexts)...), pick(inBoth(pinned.Clusters, plain.Clusters)...), pick(inBoth(pinned.AuthInfos, plain.AuthInfos)...)
	deleteCluster, deleteUser := "delete-cluster "+cluster, "delete-user "+user
	for name, c := range plain.Contexts {
		// An isolated pin cannot take away what a context outside it needs.
		if pinned.Contexts[name] == nil && c.Cluster == cluster {
			deleteCluster = "NONE"
		}
		if pinned.Contexts[name] == nil && c.AuthInfo == user {
			deleteUser = "NONE"
		}
	}
	line := "kubectl config " + pick(
		"set-credentials "+pick(user, value)+" --token "+value,
		"set-credentials "+user+" --auth-provider oidc --auth-provider-arg "+pick("id-token", "client-id")+"="+value,
		"set-credentials "+user+" --exec-command login --exec-api-version client.authentication.k8s.io/v1beta1 "+pick("--exec-arg ", "--exec-env A=")+value,
		"set-cluster "+pick(cluster, value)+" --server https://"+value+".invalid",
		"set-cluster "+cluster+" "+pick("--tls-server-name "+value, "--insecure-skip-tls-verify", "--proxy-url http://"+value+".invalid"),
		"set-context "+value+" --cluster "+cluster+" --user "+user,
		"set-context "+context+" "+pick("--cluster "+cluster, "--user "+user, "--namespace "+value),
		"rename-context "+context+" "+value,
		"use-context "+context,
		pick("delete-context "+context, deleteCluster, deleteUser),
	)
	switch r.IntN(8) {
	case 0:
		line = "aws eks update-kubeconfig --name " + pick("shop", "cart") + pick("", " --alias "+value, " --role-arn arn:aws:iam::111122223333:role/"+value)
	case 1:
		line = "python " + user + " " + value
	}
	if strings.Contains(line, "NONE") {
		return ""
	}
	return line
}

func inBoth[T any](a, b map[string]*T) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return b[name] == nil })
}

// entriesOf returns a file in one spelling, without what stays with a terminal.
func (m machine) entriesOf(path string) string {
	m.t.Helper()
	config := m.parse(path)
	config.CurrentContext = ""
	for _, c := range config.Contexts {
		c.Namespace = ""
	}
	return kubeconfigtest.Write(m.t, config)
}

func (m machine) parse(path string) *api.Config {
	m.t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	if err != nil {
		m.t.Fatal(err)
	}
	return config
}

func TestRandomEditsInAPinGiveWhatTheyGiveInAPlainFile(t *testing.T) {
	t.Parallel()
	for i, kind := range []string{"whole", "isolated", "guarded"} {
		t.Run(kind, func(t *testing.T) {
			m := inBash(t)
			testenv.Need(t, "aws")
			python := m.startPython()
			for _, name := range []string{"shop", "cart"} {
				m.AWS.AddCluster(standin.Cluster{Name: name, Endpoint: "https://" + name + ".invalid"})
			}
			m.Write(t, ".kube/certs/ca.crt", string(standin.CA()))
			m.change(func(c *api.Config) { c.Clusters["prod"].CertificateAuthority = "certs/ca.crt" })
			plain := m.Write(t, ".kube/plain", m.Read(t, m.Kubeconfig))
			if kind == "guarded" {
				m.Must(t, "kcm", "protect", "prod", "staging", "*shop", "--access", "read-only")
			}
			s := m.open()
			s.run(fmt.Sprint("kcm use prod --isolate=", kind == "isolated"), 0)

			pin, r, done := s.pin(), rand.New(rand.NewPCG(*seed, uint64(i))), []string{}
			for range *prompts {
				for range 1 + r.IntN(3) {
					line := randomEdit(r, m.parse(pin), m.parse(plain), fmt.Sprint("v", len(done)))
					if line == "" {
						continue
					}
					done = append(done, line)
					for _, file := range []string{pin, plain} {
						if words := strings.Fields(line); words[0] == "python" {
							python.ask("load", file)
							python.ask("save", words[1], words[2])
						} else {
							m.Must(t, "env", append([]string{"NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1", "KUBECONFIG=" + file}, words...)...)
						}
					}
				}
				s.begin("true")
				done = append(done, s.end(0))
				if got, want := m.entriesOf(m.Kubeconfig), m.entriesOf(plain); got != want {
					t.Fatalf("with -seed %d, after\n%s\nthe file is\n%s\nand the plain one\n%s", *seed, strings.Join(done, "\n"), got, want)
				}
			}
		})
	}
}

func TestTenTerminalsEditWhileAnotherSyncsRenamesAndUndoes(t *testing.T) {
	m := inBash(t)
	testenv.Long(t, "drives eleven terminals")
	m.addContexts(10)
	other, contexts := m.open(), m.config().Contexts
	var terminals []*session
	for i := range 10 {
		terminals = append(terminals, m.open())
		terminals[i].run(fmt.Sprintf("kcm use c%d --isolate=%t", i, i%3 == 0), 0)
	}
	for round := range 3 {
		var releases []func()
		for i, s := range terminals {
			line := fmt.Sprintf("kubectl config set-credentials c%d --token token-%d && kubectl config set-context new-%[1]d-%[2]d --cluster c%[1]d --user c%[1]d", i, round)
			if contexts[fmt.Sprintf("new-%d-%d", i, round)] = nil; round > 0 {
				line += fmt.Sprintf(" && kubectl config delete-context new-%d-%d", i, round-1)
				delete(contexts, fmt.Sprintf("new-%d-%d", i, round-1))
			}
			releases = append(releases, s.hold(line))
		}
		// An undo takes back the last revision, so no prompt may make one just now.
		other.run("kcm rm staging && kcm undo", 0)
		for _, s := range terminals {
			s.awaitHeld()
		}
		synced, renamed := fmt.Sprint("synced-", round), fmt.Sprint("c", round)
		m.AWS.AddCluster(standin.Cluster{Name: synced, Endpoint: "https://" + synced + ".invalid"})
		other.begin(fmt.Sprintf("kcm rename %s was-%[1]s && kcm sync eks --name %s --alias %[2]s", renamed, synced))
		contexts[synced], contexts["was-"+renamed] = nil, nil
		delete(contexts, renamed)
		for _, release := range releases {
			release()
		}
		for _, s := range append(terminals, other) {
			s.end(0)
		}

		c := m.config()
		if names(c.Contexts) != names(contexts) || len(c.AuthInfos) != 14+round || len(c.Clusters) != 14+round {
			m.failWithFile("want the contexts " + names(contexts))
		}
		for i := range terminals {
			if c.AuthInfos[fmt.Sprint("c", i)].Token != fmt.Sprint("token-", round) {
				m.failWithFile(fmt.Sprint("terminal ", i, " has lost its token"))
			}
		}
	}
	for i, s := range terminals {
		s.at(fmt.Sprint("c", i))
	}
}
