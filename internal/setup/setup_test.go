package setup

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/settings"
	"kcm/internal/terminal/shell"
	"kcm/internal/testing/testenv"
)

func home(t *testing.T, files map[string]string) *testenv.Env {
	t.Helper()
	env := testenv.New(t)
	env.Set("ZDOTDIR", "")
	env.Apply(t)
	for name, content := range files {
		env.Write(t, name, content)
	}
	return env
}

func startupOf(name string) Startup {
	s, _ := shell.Named(name)
	return ReadStartup(s)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLinesGoInOnceAndComeOutAgain(t *testing.T) {
	for before, after := range map[string]string{
		"":                             "",
		"alias k=kubectl\n":            "alias k=kubectl\n",
		"alias k=kubectl":              "alias k=kubectl\n",
		"a=1\r\n\r\n":                  "a=1\r\n\r\n",
		"\ufeff# caf\xe9\n":            "\ufeff# caf\xe9\n",
		"# eval \"$(kcm init zsh)\"\n": "# eval \"$(kcm init zsh)\"\n",
		firstLine + "\nmine=1\n":       firstLine + "\nmine=1\n",
	} {
		env := home(t, map[string]string{".zshrc": before})
		s := startupOf("zsh")
		must(t, Append(s.Files[0], s.Lines("/opt/my tools/kcm", true)))
		if again := startupOf("zsh"); len(again.Files) > 0 {
			t.Errorf("%q: a second run would add the lines again", before)
		}
		env.Write(t, ".zshrc", env.Read(t, ".zshrc")+"later=1\n")
		must(t, Additions()[0].Remove())
		if got := env.Read(t, ".zshrc"); got != after+"later=1\n" {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestLinesComeOutAfterAnEditorHasWrittenCRLF(t *testing.T) {
	env := home(t, nil)
	env.Write(t, ".zshrc", strings.ReplaceAll("a=1\n\n"+startupOf("zsh").Lines("kcm", true)+"b=2\n", "\n", "\r\n"))
	must(t, Additions()[0].Remove())
	if got := env.Read(t, ".zshrc"); got != "a=1\r\nb=2\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestALinkStaysAndWhatCannotTakeLinesIsLeftAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links and modes differ on Windows")
	}
	env := home(t, map[string]string{"dotfiles/rc": "a=1\n", "utf16": "\xff\xfea\x00"})
	real, link := filepath.Join(env.Home, "dotfiles/rc"), filepath.Join(env.Home, ".bashrc")
	must(t, os.Symlink("dotfiles/rc", link))
	must(t, os.Symlink(".bashrc", filepath.Join(env.Home, ".bash_profile")))
	if files := startupOf("bash").Files; len(files) != 1 {
		t.Errorf("one file would get the lines as %q", files)
	}
	must(t, os.Chmod(real, 0o444))
	for _, path := range []string{link, filepath.Join(env.Home, "utf16")} {
		if before := env.Read(t, path); Append(path, "b=2\n") == nil || env.Read(t, path) != before {
			t.Errorf("%s was changed", path)
		}
	}
	must(t, os.Chmod(real, 0o644))
	must(t, Append(link, "b=2\n"))
	if info, _ := os.Stat(real); env.Read(t, real) != "a=1\n\nb=2\n" || info.Mode().Perm() != 0o644 {
		t.Errorf("the link's file has mode %v and %q", info.Mode(), env.Read(t, real))
	}
}

func TestWhichFilesNeedLines(t *testing.T) {
	const load = `eval "$("$HOME/bin/kcm" init bash)"`
	for _, c := range []struct {
		shell       string
		files       map[string]string
		want, owner string
	}{
		{"bash", nil, ".bashrc .bash_profile", ""},
		{"bash", map[string]string{".profile": "a=1"}, ".bashrc .profile", ""},
		{"bash", map[string]string{".profile": ". ~/.bashrc", ".bashrc": "# starship"}, ".bashrc", ""},
		{"bash", map[string]string{".bashrc": load}, ".bash_profile", ""},
		{"bash", map[string]string{".bashrc": load, ".bash_profile": "source ~/.bashrc"}, "", ""},
		{"zsh", map[string]string{".zshrc": `ZSH_THEME="powerlevel10k/powerlevel10k"`}, ".zshrc", "powerlevel10k"},
		{"zsh", map[string]string{".zshrc": `eval "$(starship init zsh)"`}, ".zshrc", "starship"},
		{"fish", map[string]string{".config/fish/conf.d/k.fish": "kcm init fish | source"}, "", ""},
		{"fish", map[string]string{".config/fish/functions/fish_right_prompt.fish": ""}, "config.fish", "fish_right_prompt"},
	} {
		home(t, c.files)
		s := startupOf(c.shell)
		var names []string
		for _, file := range s.Files {
			names = append(names, filepath.Base(file))
		}
		if got := strings.Join(names, " "); got != c.want || s.PromptOwner != c.owner {
			t.Errorf("%s with %v: got %q and %q", c.shell, c.files, got, s.PromptOwner)
		}
	}
}

func TestLoginsLeaveOutWhatASessionOrASavedSourceCovers(t *testing.T) {
	home(t, map[string]string{".aws/config": `[sso-session aws]
sso_start_url = https://corp.invalid/start
sso_region = eu-west-1
[profile role]
sso_session = aws
sso_account_id = 111122223333
[profile chained]
role_arn = arn:aws:iam::111122223333:role/a
source_profile = role
[profile only-a-region]
region = eu-west-1
`})
	logins, err := Logins(nil)
	if err != nil || len(logins) != 2 || logins[0].Name != "aws" || logins[1].Name != "aws-2" || logins[1].About != "1 AWS profile (chained)" {
		t.Fatalf("got %+v, %v", logins, err)
	}
	if left, _ := Logins(settings.Sources{"work": logins[0].Source}); len(left) != 1 || left[0].About != logins[1].About {
		t.Errorf("with the session saved, got %+v", left)
	}
}

func TestNoRuleMayRefuseTheFilesOwnContext(t *testing.T) {
	home(t, nil)
	config := api.NewConfig()
	for _, name := range []string{"dev", "shop-prod"} {
		config.Clusters[name] = &api.Cluster{Server: "https://" + name + ".invalid"}
		config.AuthInfos[name] = &api.AuthInfo{Exec: &api.ExecConfig{Command: "kcm", Args: []string{"token", "eks", "--cluster-name", name}}}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	for _, config.CurrentContext = range []string{"", "dev", "shop-prod"} {
		p, err := Propose(&settings.Settings{}, config)
		if err != nil || len(p.Contexts) != 1 || (p.Obstacle != nil) != (config.CurrentContext == "shop-prod") {
			t.Fatalf("on %q: got %+v, %v", config.CurrentContext, p, err)
		}
		if !slices.ContainsFunc(p.Rules, func(r settings.Rule) bool { return guard.ProtectCommand(r) == "kcm protect '*prod*' --access approve" }) {
			t.Errorf("got %+v", p.Rules)
		}
	}
}
