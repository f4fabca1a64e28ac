package shells

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testterm"
)

// The lines of "kcm setup" must work before PATH leads to kcm, twice over, and in a file with odd line ends.
func TestSetupLeadsToAGuardedPrompt(t *testing.T) {
	t.Parallel()
	own := map[string]string{
		"bash": "PS1='own> '", "zsh": "PROMPT='own> '", "fish": "function fish_prompt; printf 'own> '; end", "pwsh": "function prompt { 'own> ' }",
	}
	for _, d := range append([]dialect{powerShell}, dialects...) {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, d)
			start, source := d.name+" "+strings.Join(d.args, " "), "source"
			if d.name == "pwsh" {
				m.Write(t, d.startup, "")
				d.startup, start, source = ".config/powershell/Microsoft.PowerShell_profile.ps1", "pwsh -NoLogo", "."
			}
			before := "# from Windows\r\n" + own[d.name]
			m.Write(t, d.startup, before)
			m.Set("SHELL", "/bin/"+d.name)
			m.Set("skip_global_compinit", "1")
			m.Must(t, "kcm", "setup", "--yes")

			term := testterm.NewTmux(t, m.Env, 80, 40)
			enter := func(line, awaited string) string {
				t.Helper()
				term.Type(line, "Enter")
				return term.Await(awaited)
			}
			enter(start, "dev:default")
			enter(source+" ~/"+d.startup, "own>")
			screen := enter("kcm use prod", "prod:default [approve]")
			if strings.Contains(screen, "] dev:") || strings.Contains(screen, "not found") || m.config().CurrentContext != "dev" {
				t.Errorf("the file is on %s, and the screen has:\n%s", m.config().CurrentContext, screen)
			}
			if d.name == "bash" {
				enter("clear; kcm unset; echo \"(${#KCM_PROMPT})\"", "(0)")
				enter("clear; PATH=/usr/bin:/bin KCM_PIN= KUBECONFIG= bash --noprofile -i", "dev:default own>")
				if r := m.Must(t, "sh", "-ic", ". ~/.bash_profile; echo $KUBECONFIG"); strings.Contains(r.Stderr, "bash_profile") {
					t.Errorf("sh cannot read the lines: %v", r)
				}
			}

			m.Must(t, "kcm", "eject", "--yes")
			if got := m.Read(t, d.startup); got != before+"\n" {
				t.Errorf("after eject, the file has %q", got)
			}
		})
	}
}

func TestSetupAddsNoRuleWithoutTheInitLine(t *testing.T) {
	t.Parallel()
	m := newMachine(t, dialects[0])
	if err := os.Chmod(m.Write(t, ".bashrc", "a=1\n"), 0o400); err != nil {
		t.Fatal(err)
	}
	for shell, want := range map[string]string{"/bin/bash": "is read-only", "/bin/tcsh": "has a script only for"} {
		m.Set("SHELL", shell)
		r := m.Run("kcm", "setup", "--yes")
		_, err := os.Stat(filepath.Join(m.Home, ".config/kcm/config.yaml"))
		if r.Code != 3 || !strings.Contains(r.Stderr, want) || !strings.Contains(r.Stderr, "no rule is added") || err == nil {
			t.Errorf("%s: %v", shell, r)
		}
	}
}
