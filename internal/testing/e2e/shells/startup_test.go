package shells

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

func TestInitWithPinKeepsEachTerminalWhereItStarted(t *testing.T) {
	inEachShell(t, func(m machine) {
		unpinned := m.open()
		m.Write(m.t, m.startup, strings.Replace(m.load, m.name, m.name+" --pin", 1)+"\n"+m.prompt+"\n")
		pinned := m.open()
		m.Must(m.t, "kcm", "use", "prod")
		pinned.at("dev")
		unpinned.run("true", 0, `moved this terminal from "dev" to "prod"`, "<prod:default>")
		m.open().at("prod")

		pinned.run("kcm unset", 0, "<> ")
		pinned.at("nowhere")
		unpinned.at("prod")
		pinned.run("kcm use -", 0, "<dev:default>")
	})
}

func TestAStartupFileThatSetsKUBECONFIGLeavesThePin(t *testing.T) {
	inEachShell(t, func(m machine) {
		exports := "export KUBECONFIG=" + m.Kubeconfig + " KUBE_CONFIG_PATH=" + m.Kubeconfig + "\n"
		m.program("same", `test "$KUBECONFIG" = "$KUBE_CONFIG_PATH"`)
		m.Write(m.t, m.startup, exports+m.load+"\n"+m.prompt+"\n")
		m.Write(m.t, ".zshenv", exports+`eval "$(kcm init zsh)"`+"\n")
		s := m.onDev()
		s.run("source "+m.startup+"; same && whereami", 0, "https://dev.invalid")
		testenv.Need(m.t, "zsh")
		s.run("zsh -c whereami", 0, "https://dev.invalid")
		s.run("kcm exec staging -- zsh -c whereami", 0, "https://staging.invalid")

		// After "kcm init", the line is undone at the next prompt.
		m.Write(m.t, m.startup, m.load+"\n"+exports+m.prompt+"\n")
		s.run("source "+m.startup, 0, "<dev:default>")
		s.at("dev")
		s.run("same", 0)

		m.Write(m.t, ".zshenv", "# mine\n"+exports)
		s.run("kcm doctor", 0, ".zshenv:2")
	})
}

func TestTheFirstPromptStartsNoProcess(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.needsRecentBash()
		// kcm names itself by a link that it finds on PATH. This one leads nowhere once it has run.
		m.Write(m.t, m.startup, strings.Replace(m.load, m.name, m.name+" --pin", 1)+"\nrm "+m.Bin+"/kcm\n"+m.prompt+"\n")
		m.Must(m.t, "ln", "-sf", testenv.Kcm(m.t), filepath.Join(m.Bin, "kcm"))
		s := m.open()
		s.run("true", 0, "<dev:default>")
		if strings.Contains(s.term.Output(), "kcm:") {
			m.t.Fatalf("the prompt wanted kcm:\n%s", s.term.Output())
		}

		// So kcm is uninstalled now.
		m.Must(m.t, "touch", m.Kubeconfig)
		s.run("true", 0, "no longer installed", "<> ")
		s.at("dev")
		if n := strings.Count(s.term.Output(), "no longer installed"); n != 1 {
			m.t.Errorf("it was said %d times:\n%s", n, s.term.Output())
		}
	})
}

func TestARetargetedLinkIsNoticed(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Write(m.t, "one", m.Read(m.t, m.Kubeconfig))
		m.Write(m.t, "two", strings.Replace(m.Read(m.t, "one"), "current-context: dev", "current-context: prod", 1))
		m.Must(m.t, "touch", "-r", "one", "two")
		m.Must(m.t, "ln", "-sf", "../one", m.Kubeconfig)
		s := m.open()
		s.run("ln -sf ../two .kube/config", 0, "<prod:default>")
	})
}

func TestADeletedPinNeverFallsBackToTheFile(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.onDev()
		s.run("rm -r $XDG_STATE_HOME/kcm/pins; whereami", 0, "nowhere")
		s.at("dev")
	})
}

// A limit of 0 on the size of files makes every write fail, as a full disk does.
func TestAPinEndsEvenIfNothingCanBeWritten(t *testing.T) {
	m := newMachine(t, dialects[0])
	m.Write(t, ".config/kcm/config.yaml", "protected: {names: [staging], timeLimit: 1s}\n")
	s := m.onDev()
	s.run("kcm use staging --yes; trap '' XFSZ; ulimit -S -f 0; sleep 2", 0)
	s.run("whereami", 0, "nowhere")

	s = m.onDev()
	m.Must(t, "kubectl", "config", "delete-context", "dev")
	s.term.Type("trap '' XFSZ; ulimit -S -f 0\r")
	s.run("whereami", 0, "nowhere")
}

// The script and the overlay are those of release 1.
func TestATerminalOfVersionOneSurvivesTheUpgrade(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Must(m.t, "kcm", "use", "prod")
		state := filepath.Join(m.Getenv("XDG_STATE_HOME"), "kcm")
		script, err := os.ReadFile("testdata/v1/init." + m.name)
		if err != nil {
			m.t.Fatal(err)
		}
		old := strings.NewReplacer("__PROGRAM__", testenv.Kcm(m.t), "__REPLIES__", state+"/shells").Replace(string(script))
		m.Write(m.t, m.startup, old+m.prompt+"\n")
		s := m.open()

		overlay := m.Write(m.t, state+"/pins/1-old.yaml", "apiVersion: v1\nkind: Config\ncurrent-context: dev\nclusters: []\nusers: []\n"+
			"contexts:\n- {name: dev, context: {cluster: dev, user: dev, namespace: shop}}\n- {name: added, context: {cluster: staging, user: dev}}\n")
		m.Write(m.t, state+"/pins/1-old.json", fmt.Sprintf(`{"version":1,"path":%q,"owner":1,"files":[%q],"context":"dev","namespace":"shop",`+
			`"cluster":"dev","user":"dev","server":"https://dev.invalid","fingerprint":%q}`, overlay, m.Kubeconfig, fingerprintOfDev))
		s.run(fmt.Sprintf("export KUBECONFIG=%s:%s", overlay, m.Kubeconfig), 0, "added added", "<dev:shop>")
		s.at("dev/shop")
		s.run(`kubectl --kubeconfig "$KUBECONFIG" config current-context`, 0, "dev")
		s.run("kcm use staging", 0, "<staging:default>", "open a new one")
		s.at("staging")
		// A job that was started before the upgrade stays too.
		s.run(fmt.Sprintf("env KUBECONFIG=%s:%s whereami", overlay, m.Kubeconfig), 0, "dev.invalid/shop")

		m.Write(m.t, "new", m.load)
		s.run("source new", 0, "<staging:default>")
		s.run(`test "$KUBECONFIG" = "$KUBE_CONFIG_PATH"`, 0)
		s.run("kcm use dev --global", 0)
		s.has("KUBECONFIG="+m.Kubeconfig, "KUBE_CONFIG_PATH=-")
	})
}

// fingerprintOfDev is what release 1 recorded for dev's cluster.
const fingerprintOfDev = "dca5b2af3c60f516"
