package shell

import (
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"kcm/internal/testing/testenv"
)

func TestEachShellHasEachScript(t *testing.T) {
	placeholder := regexp.MustCompile(`__[A-Z_]+__`)
	for _, s := range shells {
		for _, kind := range []string{"init", "complete", "alias", "enter"} {
			if s.script(kind) == "" {
				t.Errorf("%s has no %s script", s.Name, kind)
			}
		}
		if left := placeholder.FindString(s.Init(InitOptions{Program: "kcm", Aliases: []string{"kubectx"}})); left != "" {
			t.Errorf("the script for %s still has %s", s.Name, left)
		}
	}
}

func TestARequestOfEitherVersionIsUnderstood(t *testing.T) {
	const reply = "/a b:c/reply=1"
	for request, outdated := range map[string]bool{
		"zsh:42:0:569XZi:0:7:" + reply: true,
		"version=2 shell=zsh pid=42 subshell=0 flags=569XZi scoped=0 later=field nonce=7 reply=" + reply: false,
	} {
		c := parseRequest(request)
		if c == nil || c.Name != "zsh" || c.PID != 42 || !c.Interactive || c.Subshell || c.Scoped || c.nonce != "7" || c.reply != reply || c.IsOutdated() != outdated {
			t.Errorf("%q gives %+v", request, c)
		}
	}
	for _, request := range []string{"", "csh:42:0:i:0:7:/r", "version=2 shell=zsh reply=/r"} {
		if c := parseRequest(request); c != nil {
			t.Errorf("%q gives %+v", request, c)
		}
	}
}

func TestEachShellHasAStartupFileOnEachSystem(t *testing.T) {
	env := testenv.New(t)
	env.Apply(t)
	t.Setenv("ZDOTDIR", "")
	reads := func(name, system, want string) {
		t.Helper()
		if s, _ := Named(name); s.startup(system) != filepath.Join(env.Home, want) {
			t.Errorf("%s on %s reads %s, want %s", name, system, s.startup(system), want)
		}
	}
	reads("bash", "linux", ".bashrc")
	reads("zsh", "darwin", ".zshrc")
	reads("fish", "darwin", ".config/fish/config.fish")
	if runtime.GOOS != "windows" {
		reads("powershell", "darwin", ".config/powershell/Microsoft.PowerShell_profile.ps1")
	}
	t.Setenv("ZDOTDIR", filepath.Join(env.Home, "zsh"))
	reads("zsh", "linux", "zsh/.zshrc")

	reads("bash", "darwin", ".bash_profile")
	// Each of these hides those before it.
	for _, name := range []string{".profile", ".bash_login", ".bash_profile"} {
		env.Write(t, name, "")
		reads("bash", "darwin", name)
	}
}
