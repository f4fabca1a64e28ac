package shells

import (
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

var powerShell = dialect{
	name: "pwsh", startup: ".config/powershell/profile.ps1",
	// The prompt function must come first.
	load: `function prompt { "<$KCM_PROMPT> " }`, prompt: "kcm init powershell | Out-String | Invoke-Expression",
}

// script runs lines in PowerShell, and returns the words that they print.
func (m machine) script(lines ...string) string {
	m.t.Helper()
	path := m.Write(m.t, "script.ps1", "Set-StrictMode -Version Latest\n$ErrorActionPreference = 'Stop'\n"+strings.Join(append(lines, "exit 0"), "\n"))
	return place(strings.Join(strings.Fields(m.Must(m.t, "pwsh", "-File", path).Stdout), " "))
}

func TestPowerShellScripts(t *testing.T) {
	t.Parallel()
	m := newMachine(t, powerShell)
	const tricky = "it’s 'a' $(New-Item ran)"
	m.Must(t, "kubectl", "config", "set-context", tricky, "--cluster", "staging")
	m.Must(t, "ln", "-s", testenv.Kcm(t), filepath.Join(m.Bin, "kubectx"))
	m.Write(t, ".config/kcm/config.yaml", "contexts: [{names: [staging], env: {TEAM: \"a=’$b\"}}]\n")
	m.program("here", `whereami; echo`)
	m.program("words", `printf '[%s]' "$@"`)
	file := m.Read(t, m.Kubeconfig)
	const complete = `(TabExpansion2 '%s').CompletionMatches.CompletionText`
	for _, c := range []struct{ lines, want string }{
		{`kcm use staging -n shop; here; $env:TEAM; $env:KUBECONFIG -eq $env:KUBE_CONFIG_PATH; kcm_prompt`, "staging/shop a=’$b True staging:shop"},
		{`kcm use staging; kcm use prod; here; Test-Path env:TEAM; kcm unset; here`, "prod/ False nowhere"},
		{`kcm use prdo && 'went on' || "stopped $LASTEXITCODE"`, "stopped 1"},
		{`kubectx staging; pwsh -Command 'kcm use prod; here'; here`, "prod/ staging"},
		{`$two = 'x y', 'z'; kcm exec prod -- words -n a,b -o:json 007 '' $two -- --flag=a.b`, "[-n][a,b][-o:json][007][][x y][z][--][--flag=a.b]"},
		{`'piped' | kcm exec prod -- cat`, "piped"},
		{`kcm env staging --shell powershell | Out-String | Invoke-Expression; here; $env:TEAM`, "staging/ a=’$b"},
		{`kcm use staging; kubectl config use-context prod >$null; kcm_prompt`, "prod:default"},
		{`kcm use (kcm ls -o name | Where-Object { $_ -match 'ran' }); kcm_prompt; Test-Path ran`, tricky + ":default False"},
		{strings.Replace(complete, "%s", "kcm use st", 1), "staging"},
		{strings.Replace(complete, "%s", "kcm unse", 1), "unset"},
		{strings.Replace(complete, "%s", "kcm use New-I", 1), "'it’’s ''a'' $(New-Item ran)'"},
	} {
		if got := m.script(c.lines); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.lines, got, c.want)
		}
	}
	if m.Read(t, m.Kubeconfig) != file {
		m.failWithFile("the file changed")
	}
}

func TestPowerShellOnATerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, powerShell)
	term := testterm.NewTmux(t, m.Env, 120, 40)
	enter := func(line, awaited string) {
		t.Helper()
		term.Type(line, "Enter")
		term.Await(awaited)
	}
	enter("SHELL=pwsh pwsh -NoLogo", "<dev:default>")
	m.Must(t, "kcm", "use", "prod")
	enter("", "<prod:default>")
	term.Await("moved this terminal")

	// The picker needs the terminal itself, and not a pipe into PowerShell.
	enter("kcm", "staging")
	enter("stag", "<staging:default>")
	enter("kubectl config set-context --current --namespace shop", "<staging:shop>")
	enter("kcm shell dev -n inner", "<dev:inner>")
	enter("whereami; echo ''", "https://dev.invalid/inner\n<dev:inner>")
	enter("exit", "exit\n<staging:shop>")
	enter("whereami", "https://staging.invalid/shop")
}
