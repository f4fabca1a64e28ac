// Package shell is kcm's side of the scripts that "kcm init" prints.
//
// A program cannot change its shell's variables, so the script wraps kcm in a
// function. That names a file in $KCM_SHELL, and afterwards reads from it, as data,
// what to set. Nothing that kcm prints at run time is evaluated.
package shell

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

//go:embed scripts
var scripts embed.FS

// Names are the shells that kcm supports.
var Names = []string{"bash", "zsh", "fish"}

// Check fails for a shell that is not among [Names].
func Check(name string) error {
	if !slices.Contains(Names, name) {
		return hint.With(fmt.Errorf("kcm has no script for the shell %q", name), "use one of %s", strings.Join(Names, ", "))
	}
	return nil
}

func replyDir() string { return filepath.Join(xdg.State(), "shells") }

// Init returns the start-up script. program is how to run kcm, and aliases are the
// other names that it is linked under.
func Init(name, program string, aliases []string) string {
	var b strings.Builder
	b.WriteString(script("init", name, program))
	b.WriteString(Completion(name, program))
	for _, alias := range aliases {
		b.WriteString(strings.ReplaceAll(script("alias", name, program), "__NAME__", alias))
	}
	return b.String()
}

// Completion returns the script that completes kcm's command line.
func Completion(name, program string) string { return script("complete", name, program) }

// Enter makes cmd, if it is one of the shells, go back to the private kubeconfig once
// it has read the user's start-up files. It may leave a file in dir.
func Enter(cmd *exec.Cmd, dir string) error {
	name := filepath.Base(cmd.Path)
	if Check(name) != nil || runtime.GOOS == "windows" {
		return nil
	}
	code := script("enter", name, "")
	switch name {
	case "bash":
		cmd.Args = append(cmd.Args, "--rcfile", filepath.Join(dir, "bashrc"))
		return os.WriteFile(filepath.Join(dir, "bashrc"), []byte(code), 0o600)
	case "zsh":
		cmd.Env = append(cmd.Env, "__kcm_zdotdir="+os.Getenv("ZDOTDIR"), "ZDOTDIR="+dir)
		return os.WriteFile(filepath.Join(dir, ".zshenv"), []byte(code), 0o600)
	}
	cmd.Args = append(cmd.Args, "--init-command", code)
	return nil
}

func script(kind, name, program string) string {
	data, _ := scripts.ReadFile("scripts/" + kind + "." + name) // Check has vouched for the name
	quote := text.Word
	if name == "fish" {
		quote = func(s string) string { return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'" }
	}
	return strings.NewReplacer("__PROGRAM__", quote(program), "__REPLIES__", quote(replyDir())).Replace(string(data))
}

// Prompt returns text as a part of the shell's prompt, where it stays text. An
// empty name stands for a plain terminal.
func Prompt(name, s string, red bool) string {
	const on, off = "\x1b[1;31m", "\x1b[0m"
	before, after := on, off
	switch name {
	case "bash":
		before, after = "\x01"+on+"\x02", "\x01"+off+"\x02"
	case "zsh":
		s, before, after = strings.ReplaceAll(s, "%", "%%"), "%{"+on+"%}", "%{"+off+"%}"
	}
	if !red {
		return s
	}
	return before + s + after
}
