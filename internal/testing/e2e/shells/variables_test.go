package shells

import (
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

// has checks the variables that the shell gives to a program. "-" stands for unset.
func (s *session) has(pairs ...string) {
	s.t.Helper()
	s.run("env -0 >~/environ", 0)
	environ := map[string]string{}
	for pair := range strings.SplitSeq(s.Read(s.t, "environ"), "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		environ[name] = value
	}
	for _, pair := range pairs {
		name, want, _ := strings.Cut(pair, "=")
		if got, set := environ[name]; set && got != want || !set && want != "-" {
			s.t.Fatalf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestVariablesComeBackWhenThePinEnds(t *testing.T) {
	inEachShell(t, func(m machine) {
		const tricky = "$(touch ran) `touch ran` 'a' \"b\" \\ %s\nline=2"
		m.Write(m.t, ".config/kcm/config.yaml", `contexts:
- names: [staging]
  env: {TEAM: shop, TRICKY: "$(touch ran) `+"`touch ran`"+` 'a' \"b\" \\ %s\nline=2"}
  label: test
  color: cyan
  onSwitch: echo "$KCM_CONTEXT $TEAM $(whereami)" >>switched
`)
		m.Set("TEAM", "mine")
		m.Set("KUBE_CONFIG_PATH", "old")
		m.Set("KUBE_CTX", "prod")
		s := m.open()
		s.run("kcm use staging", 0, "<staging:default [test]>")
		s.has("TEAM=shop", "TRICKY="+tricky, "KUBE_CTX=-")
		s.run("kcm ns shop --force", 0)
		if got := m.Read(m.t, "switched"); got != "staging shop https://staging.invalid/\n" || !strings.Contains(s.term.Output(), "\x1b[36mstaging") {
			m.t.Errorf("onSwitch saw %q, and the terminal has:\n%q", got, s.term.Output())
		}
		s.run("kcm exec dev -- sh -c 'echo team-$TEAM'", 0, "team-mine")
		s.run("kubectl config use-context prod", 0)
		s.has("TEAM=mine", "TRICKY=-", "KUBE_CTX=-")
		s.run("kcm exec staging -- sh -c 'echo team-$TEAM'", 0, "team-shop")
		s.run("kcm exec staging --env TEAM=flag -- sh -c 'echo team-$TEAM'", 0, "team-flag")
		s.run("kcm use staging; kcm rename staging stage", 0, "changes TEAM")
		s.run("kcm rename stage staging; kcm use dev --global", 0, "KUBE_CTX is set")
		s.has("TEAM=mine", "TRICKY=-", "KUBE_CTX=prod", "KUBE_CONFIG_PATH=old", "KUBECONFIG="+m.Kubeconfig, "KCM_PIN=-")
		s.run("test -e ran", 1)

		s.run("kcm use staging", 0)
		s.run("export KUBECONFIG="+m.Kubeconfig, 0, "no longer pinned", "<dev:default>")
		s.has("TEAM=mine", "KUBE_CONFIG_PATH=old", "KCM_PIN=-")
	})
}

func TestAFileAddedToKUBECONFIGJoinsThePin(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.onDev()
		s.run("kubectl --kubeconfig more config set-context more --cluster staging", 0)
		s.run(`export KUBECONFIG="$KUBECONFIG:$HOME/more"`, 0, "<dev:default>")
		s.run(`kubectl --kubeconfig "$KUBECONFIG" config get-contexts more`, 0)
		s.at("dev")
		s.run("kcm use more --global", 0)
		s.has("KUBECONFIG=" + m.Kubeconfig + ":" + m.Home + "/more")
	})
}

func TestIsolate(t *testing.T) {
	inEachShell(t, func(m machine) {
		const others = "kubectl config get-contexts prod"
		s := m.open()
		s.run("kcm use staging --isolate && kcm ns shop --force", 0)
		s.at("staging/shop")
		s.run(others, 1)
		s.run("grep fake-prod $KUBECONFIG", 1)
		s.run("kcm use dev && "+others, 0)
		m.Write(m.t, ".config/kcm/config.yaml", "isolate: true\n")
		s.run("kcm use dev && "+others, 1)
		s.run("kcm use dev --isolate=false && "+others, 0)
		s.run("kcm use dev --isolate --global", 2, "only a pinned terminal")
	})
}

func TestAFolderHasItsOwnContextUnderDirenv(t *testing.T) {
	inEachShell(t, func(m machine) {
		testenv.Need(m.t, "direnv")
		hook := `eval "$(direnv hook ` + m.name + `)"`
		if m.name == "fish" {
			hook = "direnv hook fish | source"
		}
		m.Must(m.t, "kcm", "use", "prod")
		file := m.Read(m.t, m.Kubeconfig)
		m.Write(m.t, "project/.envrc", `eval "$(kcm env staging -n shop)"`)
		m.Must(m.t, "direnv", "allow", "project")
		for _, lines := range [][]string{{hook, m.load}, {m.load, hook}} {
			m.Write(m.t, m.startup, strings.Join(append(lines, m.prompt), "\n")+"\n")
			s := m.open()
			for _, outside := range []string{"prod", "dev"} {
				s.run("cd project", 0, "<staging:shop>")
				s.at("staging/shop")
				s.run("cd ..", 0, "<"+outside+":default>")
				s.at(outside)
				s.run("kcm use dev", 0)
			}
			// A namespace ends with the folder. A switch stands, and the prompt says so at once.
			s.run("cd project", 0)
			s.run("kcm ns other --force", 0, "<staging:other>")
			s.run("cd ..", 0, "<dev:default>")
			s.at("dev")
			s.run("cd project", 0)
			s.run("kcm use prod", 0)
			s.run("cd ..", 0, "<prod:default>")
			s.at("prod")
		}
		// direnv puts the old variables back after the whole line has run.
		m.Write(m.t, ".config/kcm/config.yaml", "contexts: [{names: [prod], env: {TEAM: live}}]\n")
		s := m.open()
		for _, last := range []string{"dev", "prod"} {
			s.run("cd project", 0, "<staging:shop>")
			s.run("kcm use prod", 0)
			s.run("cd .. && kcm use "+last, 0)
			s.run("true", 0, "<"+last+":default>")
			s.at(last)
			s.has("TEAM=" + map[string]string{"dev": "-", "prod": "live"}[last])
		}
		s.run("kcm use dev", 0)
		s.has("TEAM=-")
		if m.Read(m.t, m.Kubeconfig) != file {
			m.failWithFile("the file changed")
		}

		// A misspelt name must not leave the folder on prod.
		m.Write(m.t, "project/.envrc", `eval "$(kcm env stagign)"`)
		m.Must(m.t, "direnv", "allow", "project")
		s = m.open()
		s.run("cd project", 0, `the nearest is "staging"`)
		s.at("nowhere")

		m.Write(m.t, "other/.envrc", "kcm use staging")
		m.Must(m.t, "direnv", "allow", "other")
		s.run("cd ../other", 0, `eval "$(kcm env staging)"`)
	})
}

func TestEnvWorksWithoutInit(t *testing.T) {
	inEachShell(t, func(m machine) {
		load := `eval "$(kcm env staging)"`
		if m.name == "fish" {
			load = "kcm env staging --shell fish | source"
		}
		m.Write(m.t, m.startup, "")
		r := m.Must(m.t, m.name, "-c", load+"; kcm ns shop --force; whereami")
		if place(r.Stdout) != "staging/shop" || m.config().CurrentContext != "dev" {
			m.t.Errorf("got %v", r)
		}
	})
}

func TestStarshipShowsAProtectedContextInRed(t *testing.T) {
	testenv.Need(t, "starship")
	m := newMachine(t, dialects[0])
	_, recipe, _ := strings.Cut(m.Read(t, testenv.Root()+"/docs/switching.md"), "```toml\n[custom.kcm]")
	recipe, _, _ = strings.Cut(recipe, "```")
	// A busy machine may need longer than starship's half second.
	m.Set("STARSHIP_CONFIG", m.Write(t, "starship.toml", "command_timeout = 30000\nformat = '$custom'\n[custom.kcm]"+recipe))
	m.Write(t, ".config/kcm/config.yaml", "protected: {names: [prod]}\n")
	if got := m.Must(t, "starship", "prompt").Stdout; !strings.Contains(got, "dev:default") || strings.Contains(got, "31m") {
		t.Errorf("dev is %q", got)
	}
	m.Must(t, "kcm", "use", "prod", "--yes")
	if got := m.Must(t, "starship", "prompt").Stdout; !strings.Contains(got, "\x1b[1;31mprod:default [protected]") {
		t.Errorf("prod is %q", got)
	}
}

func TestAReadOnlyShellChangesNoFileAndKeepsItsPin(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Set("SHELL", m.name)
		m.Write(m.t, ".bash_profile", "export KUBECONFIG="+m.Kubeconfig+"\n")
		file := m.Read(m.t, m.Kubeconfig)
		s := m.open()
		s.term.Type("kcm shell prod --read-only\r")
		s.await(`(?s)\.bash_profile:1.*<prod:default.*> `)
		const gated = "whereami | grep 127.0.0.1"
		s.run("kubectl config rename-context prod other", 0, "undone")
		s.run("kubectl config set-credentials new --token fake-new", 0, "set-aside")
		s.run("grep -r fake-new $XDG_STATE_HOME/kcm/set-aside", 0)
		s.run("kubectl config set-context --current --namespace shop", 0, "<prod:shop")
		s.run("export KUBECONFIG="+m.Kubeconfig, 0, "undone")
		s.run(gated, 0)
		s.run("kcm export prod", 1)
		if m.Read(m.t, m.Kubeconfig) != file {
			m.failWithFile("the file changed")
		}

		s.term.Type("exit\r")
		s.await(`<dev:default> `)
		s.run("kcm use prod --read-only", 0)
		s.run("kcm export prod", 1, "--no-secrets")
	})
}
