package shells

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func TestASwitchMovesOneTerminalAndNoRunningJob(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.program("job", `while [ ! -e go ]; do sleep 0.05; done; echo "$(whereami)" >job.out`)
		file := m.Read(m.t, m.Kubeconfig)
		one, two, unpinned := m.open(), m.open(), m.open()
		one.run("kcm use staging", 0, "in this terminal", "<staging:default>")
		two.run("kcm use staging", 0)
		one.run("job & true", 0)
		one.run("kcm ns shop --force", 0, "<staging:shop>")
		one.at("staging/shop")
		two.at("staging")
		one.run("kcm use prod", 0)
		one.at("prod")
		two.at("staging")
		unpinned.at("dev")
		m.Write(m.t, "go", "")
		if got := place(strings.TrimSpace(m.awaitFile("job.out", "\n"))); got != "staging" {
			m.t.Errorf("the job went to %s", got)
		}
		one.run("kcm use -", 0)
		one.at("staging/shop")

		// kubectl's own switches stay in the terminal too.
		two.run("kubectl config set-context --current --namespace mine", 0, "<staging:mine>")
		two.run("kubectl config use-context prod", 0, "<prod:default>")
		if m.Read(m.t, m.Kubeconfig) != file {
			m.t.Fatalf("the file changed:\n%s", m.Read(m.t, m.Kubeconfig))
		}

		one.run("kcm use prod --global", 0)
		one.at("prod")
		unpinned.run("true", 0, "<prod:default>")
		m.Must(m.t, "kcm", "use", "dev")
		one.at("dev")
		two.at("prod")
	})
}

func TestAShellThatInheritsAPinGoesItsOwnWay(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Unset("KUBECONFIG")
		s := m.open()
		s.run("kcm use staging", 0)
		s.term.Type(m.name + " " + strings.Join(m.args, " ") + "\r")
		s.await(`-i(?s:.*?)<staging:default> `)
		s.run("kubectl config use-context prod", 0)
		s.at("prod")
		s.term.Type("exit\r")
		s.await(`<staging:default> `)
		s.at("staging")
		s.run("kcm use dev --global; sh -c 'test -z \"$KUBECONFIG\"'", 0)
	})
}

func TestWhatAnotherToolAddsReachesTheMainFile(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.open()
		s.run("kcm use staging", 0)
		s.run("kubectl config set-cluster new --server https://new.invalid && kubectl config set-context new --cluster new", 0, "saved in ~/.kube/config")
		if c := m.config(); c.Contexts["new"] == nil || c.Clusters["new"] == nil || c.CurrentContext != "dev" {
			m.t.Fatalf("the file is:\n%s", m.Read(m.t, m.Kubeconfig))
		}
		s.at("staging")
		s.run("kcm history", 0, "added new", "pinned terminal")

		testenv.Need(m.t, "aws")
		arn := m.AWS.AddCluster(standin.Cluster{Name: "shop", Endpoint: "https://shop.invalid"}).ARN
		s.run("env NO_PROXY=127.0.0.1 no_proxy=127.0.0.1 aws eks update-kubeconfig --name shop --region us-east-1", 0)
		if c := m.config(); c.Contexts[arn] == nil || c.AuthInfos[arn] == nil || c.CurrentContext != "dev" {
			m.t.Fatalf("the file is:\n%s", m.Read(m.t, m.Kubeconfig))
		}
		s.at("shop")
	})
}

func TestWhatAClosedTerminalLeftIsCollectedByAnother(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Must(m.t, m.name, "-c", m.load+"\nkcm use staging; kubectl config set-context left --cluster prod")
		if m.Must(m.t, "kcm", "use", "left"); m.config().Contexts["left"] == nil {
			m.t.Errorf("the file is:\n%s", m.Read(m.t, m.Kubeconfig))
		}
	})
}

func TestASwitchThatWouldNotHoldFails(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.open()
		s.run("kcm use prdo && touch deleted", 1, `the nearest is "prod"`)
		s.run("kcm use staging", 0)
		// This script cannot move the terminal, and must not move the file under it.
		s.run("sh -c 'kcm use prod && touch deleted'", 1, "kcm exec prod")
		s.run("test -e deleted", 1)
		if m.name == "bash" {
			s.run("x=$(kcm use prod)", 1, "pipeline")
		}
		s.at("staging")
		if m.config().CurrentContext != "dev" {
			m.t.Error("the file was switched")
		}
	})
}

func TestAPinNeverLeadsToAnotherCluster(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.open()
		s.run("kcm use staging -n shop", 0)
		m.Must(m.t, "kcm", "rename", "staging", "test")
		m.Must(m.t, "kcm", "rename", "prod", "staging")
		s.at("staging/shop")
		s.run("true", 0, "<test:shop>")

		// A deleted overlay would leave kubectl with the file's context.
		if err := os.RemoveAll(filepath.Join(m.Getenv("XDG_STATE_HOME"), "kcm", "pins")); err != nil {
			m.t.Fatal(err)
		}
		s.run("true", 0)
		s.at("staging/shop")

		m.Must(m.t, "kcm", "rm", "test")
		s.at("nowhere")
		if !strings.Contains(s.term.Output(), `context "test" is gone`) {
			m.t.Error("the terminal was not told")
		}

		s.run("kcm use dev", 0)
		m.Must(m.t, "kubectl", "config", "set-cluster", "dev", "--server", "https://prod.invalid")
		s.run("true", 0, "now leads to another cluster")
		s.at("nowhere")
	})
}

func TestAProtectedContextAsksAndRunsOut(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [pro*], timeLimit: 1h}\n")
		s := m.open()
		s.begin("kcm use prod")
		s.await(`\[y/N\] `)
		s.term.Type("\r")
		s.end(130)
		s.at("dev")
		s.begin("kcm use pro")
		s.await(`\[y/N\] `)
		s.term.Type("y\r")
		if shown := s.end(0); !strings.Contains(shown, "<prod:default [protected] [1h00m left]>") || !strings.Contains(s.term.Output(), "\x1b[1;31mprod") {
			m.t.Errorf("the prompt is not red and labelled:\n%q", s.term.Output())
		}
		// A time limit is enforced by the gate, so the server is not prod's own.
		s.run("kubectl config view --minify", 0, "current-context: prod", "/kcm-gate-")

		// The limit passes while the shell waits for input.
		m.needsRecentBash()
		m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [pro*], timeLimit: 2s}\n")
		s.run("kcm use prod --yes", 0)
		m.Must(m.t, "sleep", "4")
		s.at("nowhere")
		if !strings.Contains(s.term.Output(), "time limit") {
			m.t.Error("the terminal was not told")
		}
	})
}

func TestThePickerPinsTheTerminal(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.open()
		s.begin("kcm")
		s.await("staging")
		s.term.Type("\x1b")
		s.end(130)
		s.at("dev")
		// Two names have a "d".
		s.begin("kcm use d")
		s.await("prod")
		s.term.Type(" pr\r")
		s.end(0)
		s.at("prod")
		s.run("kcm use TAG", 0)
		s.at("staging")
	})
}

func TestKubectxPinsToo(t *testing.T) {
	inEachShell(t, func(m machine) {
		for _, name := range []string{"kubectx", "kubens"} {
			m.Must(m.t, "ln", "-s", testenv.Kcm(m.t), filepath.Join(m.Bin, name))
		}
		s := m.open()
		s.run("kubectx staging && kubens -f shop", 0)
		s.at("staging/shop")
		if m.config().CurrentContext != "dev" {
			m.t.Error("the file was switched")
		}
	})
}

func TestAStartupFileCannotMoveTheShellOfKcmShell(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Set("SHELL", m.name)
		m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [prod], timeLimit: 1s}\n")
		m.Write(m.t, m.startup, "export KUBECONFIG="+m.Kubeconfig+"\n"+m.Read(m.t, m.startup))
		s := m.open()
		s.term.Type("kcm shell staging -n shop\r")
		s.await(`<staging:shop> `)
		s.at("staging/shop")
		s.run("kcm use dev", 1)
		s.term.Type("exit\r")
		s.await(`<dev:default> `)

		s.term.Type("kcm shell prod --yes\r")
		s.await(`time limit`)
		s.at("nowhere")
		s.term.Type("exit\r")
		s.await(`<dev:default> `)
	})
}
