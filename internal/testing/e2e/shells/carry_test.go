package shells

import (
	"os"
	"strings"
	"testing"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// onDev opens a terminal that is pinned to dev, with the file on prod.
func (m machine) onDev() *session {
	m.t.Helper()
	m.Must(m.t, "kcm", "use", "prod")
	s := m.open()
	s.run("kcm use dev", 0)
	return s
}

func (m machine) failWithFile(what string) {
	m.t.Helper()
	m.t.Fatalf("%s; the file is:\n%s", what, m.Read(m.t, m.Kubeconfig))
}

func TestKubectlsRenamesAndRemovalsReachTheFile(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.onDev()
		s.run("kubectl config rename-context dev test", 0, "renamed dev to test", "<test:default>")
		s.at("dev")
		s.run("kubectl config delete-context test", 0, "removed test")
		s.at("nowhere")
		if c := m.config(); len(c.Contexts) != 2 || c.Clusters["dev"] == nil || c.CurrentContext != "prod" {
			m.failWithFile("want staging and prod, and dev's cluster")
		}
		s.run("kcm undo", 0, `"test" is back`)
		s.at("dev")
	})
}

func TestTheAWSCLIMovesOnlyThisTerminalToAKnownCluster(t *testing.T) {
	inEachShell(t, func(m machine) {
		testenv.Need(m.t, "aws")
		m.AWS.AddCluster(standin.Cluster{Name: "shop", Endpoint: "https://shop.invalid"})
		m.program("update", "NO_PROXY=127.0.0.1 no_proxy=127.0.0.1 aws eks update-kubeconfig --name shop --region us-east-1")
		m.Must(m.t, "update")
		s := m.onDev()
		before := m.Read(m.t, m.Kubeconfig)
		s.run("update", 0)
		s.at("shop")
		if m.Read(m.t, m.Kubeconfig) != before {
			m.failWithFile("the file changed")
		}
	})
}

func TestARenewedTokenGoesBothWays(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Set("SHELL", m.name)
		m.program("token", `echo "token is $(kubectl config view --minify --raw -o 'jsonpath={..token}')"`)
		m.program("await-token", `until [ "$(token)" = "token is $1" ]; do sleep 0.05; done`)
		s := m.onDev()
		m.Must(m.t, "kubectl", "config", "set-credentials", "dev", "--token", "outside")
		s.run("true", 0)
		s.run("token", 0, "token is outside")

		s.run("kcm exec dev -- kubectl config set-credentials dev --token inside", 0, "updated dev")
		if m.config().AuthInfos["dev"].Token != "inside" {
			m.failWithFile("the token of exec was lost")
		}
		// A command has no prompt at which to catch up.
		s.begin("kcm exec dev -- sh -c 'echo started >mark; await-token meanwhile'")
		m.awaitFile("mark", "started")
		m.Must(m.t, "kubectl", "config", "set-credentials", "dev", "--token", "meanwhile")
		s.end(0)

		s.term.Type("kcm shell staging\r")
		s.await(`<staging:default> `)
		s.run("kubectl config set-credentials staging --token shell", 0)
		if m.config().AuthInfos["staging"].Token != "shell" {
			m.failWithFile("the token of the shell was lost")
		}
		s.term.Type("exit\r")
		s.await(`<dev:default> `)
	})
}

func TestAScriptCanSyncAndUseTheNewContext(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.AWS.AddCluster(standin.Cluster{Name: "shop", Endpoint: "https://shop.invalid"})
		m.program("provision", `set -e; kcm sync eks --name shop --alias shop; kubectl --context shop config view --minify`)
		s := m.onDev()
		s.run("provision", 0, "server: https://shop.invalid")
		s.at("dev")
	})
}

func TestOnlyTheCloudCanGiveASyncedClusterANewAddress(t *testing.T) {
	inEachShell(t, func(m machine) {
		sync := func(endpoint string) {
			m.AWS.AddCluster(standin.Cluster{Name: "shop", Endpoint: endpoint})
			m.Must(m.t, "kcm", "sync", "eks", "--name", "shop", "--alias", "shop")
		}
		sync("https://shop.invalid")
		s := m.open()
		s.run("kcm use shop", 0)
		sync("https://recreated.invalid")
		s.run("true", 0, "has a new address")
		s.at("recreated")

		// A pin has no marks, and an edit there must not lose the file's.
		s.run("kubectl config rename-context shop store", 0, "renamed")
		if kubeconfig.ReadMark(m.config().Contexts["store"].Extensions) == nil {
			m.failWithFile("the mark was lost")
		}
		m.Must(m.t, "kubectl", "config", "set-cluster", m.config().Contexts["store"].Cluster, "--server", "https://prod.invalid")
		s.run("true", 0, "now leads to another cluster")
		s.at("nowhere")
	})
}

func TestAToolThatOverwritesThePinRemovesNothing(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Write(m.t, "lab.yaml", kubeconfigtest.Single("lab", "https://lab.invalid", "fake-lab"))
		s := m.onDev()
		s.run("cp lab.yaml $KUBECONFIG", 0, "overwrote", "added lab")
		s.at("lab")
		if len(m.config().Contexts) != 4 {
			m.failWithFile("want four contexts")
		}
	})
}

func TestAHalfWrittenFileLeavesThePinAlone(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.onDev()
		whole := m.Read(m.t, m.Kubeconfig)
		half := strings.Index(whole, "contexts:")
		f, err := os.Create(m.Kubeconfig)
		if err != nil {
			m.t.Fatal(err)
		}
		for _, part := range []string{whole[:half], whole[half:]} {
			if _, err := f.WriteString(part); err != nil {
				m.t.Fatal(err)
			}
			s.run("true", 0, "<dev:default>")
			s.at("dev")
		}
		if err := f.Close(); err != nil {
			m.t.Fatal(err)
		}
		s.run("true", 0, "<dev:default>")
		s.at("dev")
	})
}

func TestAPurgeLeavesNoOldCredentialInAPin(t *testing.T) {
	m := newMachine(t, dialects[0])
	s := m.onDev()
	s.run("kcm use staging", 0)
	m.Must(t, "kubectl", "config", "set-credentials", "dev", "--token", "renewed")
	m.Must(t, "kcm", "history", "--purge")
	if r := m.Run("grep", "-rl", "fake-dev", m.Getenv("XDG_STATE_HOME")); r.Code != 1 {
		t.Errorf("the old token is in:\n%v", r)
	}
	s.at("staging")
}

func TestThePromptNamesALossOnce(t *testing.T) {
	m := newMachine(t, dialects[0])
	for _, name := range []string{"a", "b", "c"} {
		m.Must(t, "kcm", "import", m.Write(t, name, kubeconfigtest.Single(name, "https://"+name+".invalid", name)))
	}
	s := m.open()
	s.run("cp a .kube/config", 0, "kcm undo --keep-new")
	s.run("touch .kube/config", 0)
	if n := strings.Count(s.term.Output(), "--keep-new"); n != 1 {
		t.Errorf("it was said %d times:\n%s", n, s.term.Output())
	}
}

func TestKubectlsPlaceholdersReplaceNoCredential(t *testing.T) {
	m := newMachine(t, dialects[0])
	s := m.onDev()
	file := m.Read(t, m.Kubeconfig)
	s.run("kubectl config view >view; kcm import view", 1, "--raw")
	s.run("kcm sync file view", 1, "--raw")
	s.run("mv view $KUBECONFIG", 0)
	s.run("grep fake-dev $KUBECONFIG", 0)
	if m.Read(t, m.Kubeconfig) != file {
		m.failWithFile("the file changed")
	}
}

func TestATokenCanBeRenewedBehindTheGate(t *testing.T) {
	m := newMachine(t, dialects[0])
	m.Must(t, "kcm", "protect", "staging", "--access", "read-only")
	m.onDev().run("kubectl config set-credentials staging --token renewed", 0)
	if c := m.config(); c.AuthInfos["staging"].Token != "renewed" || len(c.AuthInfos) != 3 {
		m.failWithFile("want the new token in the old user")
	}
}

func TestASyncCannotGiveTheCurrentContextAProtectedAddress(t *testing.T) {
	m := newMachine(t, dialects[0])
	m.Write(t, ".config/kcm/config.yaml", "protected: {names: [prod]}\n")
	sync := func(server string) {
		m.Must(t, "kcm", "sync", "file", m.Write(t, "lab.yaml", kubeconfigtest.Single("lab", server, "fake")), "--alias", "lab")
	}
	sync("https://lab.invalid")
	m.Must(t, "kcm", "use", "lab")
	pinned, unpinned := m.open(), m.open()
	pinned.run("kcm use lab", 0)
	sync("https://prod.invalid")
	for _, s := range []*session{pinned, unpinned} {
		s.run("true", 0)
		s.at("nowhere")
	}
}
