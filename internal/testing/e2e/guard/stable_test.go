//go:build unix

package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kcm/internal/testing/clients"
	"kcm/internal/testing/testenv"
	"kcm/internal/text"
)

// likeCron starts a line whose program has none of a terminal's variables, and no kcm on its PATH.
const likeCron = "env -u KUBECONFIG -u KCM_CONFIG -u XDG_STATE_HOME -u XDG_CONFIG_HOME -u XDG_CACHE_HOME PATH=/usr/bin:/bin "

// installBuild puts a kcm that differs from any other at one path, as an upgrade does.
func (m machine) installBuild(mark string) (dir string) {
	path := m.Write(m.t, "opt/next", m.Read(m.t, testenv.Kcm(m.t))+mark)
	dir = filepath.Dir(path)
	if os.Chmod(path, 0o700) != nil || os.Rename(path, filepath.Join(dir, "kcm")) != nil {
		m.t.Fatal("cannot install kcm")
	}
	return dir
}

func (m machine) testStable() {
	m.protect("read-only")
	term := m.open()
	ask := "PATH=" + m.installBuild("1") + ":$PATH command kcm env --stable -o path"
	path := term.works(ask)
	kubectl := likeCron + text.Word(testenv.Need(m.t, "kubectl")) + " --kubeconfig " + path
	guards := func() {
		m.t.Helper()
		term.works(kubectl + " --context prod get configmap greeting")
		term.fails(kubectl+" --context prod create configmap by-desktop", "prod is read-only", "do it in a terminal")
	}
	term.works(kubectl+" config get-contexts -o name", "dev prod")
	term.works("kcm unlock prod --yes") // it is this terminal's, and not the file's
	guards()

	// It follows kcm at once, and other tools from the next client on.
	term.works("kcm import " + m.cluster.AdminKubeconfig)
	term.fails(kubectl+" --context admin create configmap by-desktop", "is read-only")
	m.Must(m.t, "kubectl", "config", "set-context", "by-hand", "--cluster", "admin", "--user", "admin")
	guards()
	term.fails(kubectl+" --context by-hand create configmap by-desktop", "is read-only")

	term.works(kubectl + " config set-context by-desktop --cluster dev --user dev")
	guards()
	if real := m.Read(m.t, m.Kubeconfig); !strings.Contains(real, "by-desktop") || strings.Contains(real, "kcm-gate") {
		m.t.Errorf("the kubeconfig is now\n%s", real)
	}

	// A file for one context goes back to it.
	onDev := "kubectl --kubeconfig " + term.works(strings.Replace(ask, "env", "env dev", 1)) + " config "
	if got := term.works(onDev + "use-context prod >/dev/null; __kcm_hook; " + onDev + "current-context"); got != "dev" {
		m.t.Errorf("the file for dev is on %s", got)
	}

	// A reboot, an upgrade, and a port that another program has taken meanwhile.
	if err := m.killGate().Close(); err != nil {
		m.t.Fatal(err)
	}
	term.works(`rm -rf "$XDG_CACHE_HOME/kcm"`)
	guards()
	m.installBuild("2")
	guards()
	defer m.killGate().Close()
	term.fails(kubectl+" --context prod get configmap greeting", "run the command again")
	guards()
	if again := term.works(ask); again != path {
		m.t.Errorf("the path was %s, and is now %s", path, again)
	}
	m.holds("by-desktop", false)
}

func (m machine) testEditor() {
	m.protect("read-only")
	m.Write(m.t, "login.sh", `eval "$(kcm init bash --pin)"`)
	const shell = `bash --rcfile login.sh -ic 'export -p' 2>/dev/null >variables; `
	term := m.open()
	term.works("VSCODE_RESOLVING_ENVIRONMENT=1 " + shell + `(. ./variables; test "$KUBECONFIG" = "$(command kcm env --stable -o path)")`)
	term.works("(. ./variables; kubectl --context prod get configmap greeting)")
	term.fails("(. ./variables; kubectl --context prod create configmap by-editor)", "prod is read-only")
	m.holds("by-editor", false)
	// An agent's login shell keeps a pin of its own.
	term.fails(shell + `(. ./variables; test "$KUBECONFIG" = "$(command kcm env --stable -o path)")`)
}

func (m machine) testConfigPath() {
	plugins := clients.TerraformPlugins(m.t, "kubernetes")
	m.protect("read-only")
	term := m.open()
	m.Write(m.t, "stack/main.tf", fmt.Sprintf(`terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}
provider "kubernetes" {
  config_path    = %q
  config_context = "prod"
}
data "kubernetes_config_map_v1" "it" {
  metadata { name = "greeting" }
}
resource "kubernetes_config_map_v1" "it" {
  metadata { name = "by-path-${data.kubernetes_config_map_v1.it.data.value}" }
}
`, term.works("kcm env prod --stable -o path")))
	const apply = "tofu -chdir=stack apply -no-color -auto-approve"
	term.works("tofu -chdir=stack init -plugin-dir=" + plugins)
	term.fails(apply, "by-path-hello", "prod is read-only")
	m.holds("by-path-hello", false)
	term.works("kcm unlock prod --global --yes && " + apply)
	m.holds("by-path-hello", true)
}
