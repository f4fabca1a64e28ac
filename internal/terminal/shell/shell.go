// Package shell is kcm's side of the scripts that "kcm init" prints.
//
// A program cannot change its shell's variables, so the script wraps kcm in a
// function. That names a file in $KCM_SHELL, and afterwards reads from it, as data,
// what to set. Nothing that the function gets from kcm is evaluated.
package shell

import (
	"embed"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

//go:embed scripts
var scripts embed.FS

// A Shell is all that differs between the shells, besides their scripts. Those are
// scripts/{init,complete,alias,enter}.NAME.
type Shell struct {
	Name string
	// program is the shell's own name, if that differs.
	program string
	// quote makes text one word of a command.
	quote func(string) string
	// set and unset are formats of the commands that change a variable.
	set, unset string
	// inPrompt escapes text for a prompt. invisible is a format that marks an escape
	// sequence there as having no width.
	inPrompt  *strings.Replacer
	invisible string
	// enter is for [Enter].
	enter enterFunc
	// startup is for [Shell.StartupFile]. It takes a value of runtime.GOOS.
	startup func(system string) string
}

// Plain stands for a terminal with no shell in between.
var Plain = &Shell{inPrompt: strings.NewReplacer(), invisible: "%s"}

// shells is the table of the shells that kcm supports.
var shells = []*Shell{
	{
		Name: "bash", quote: text.Word, set: "export %s=%s", unset: "unset %s",
		inPrompt: strings.NewReplacer(), invisible: "\x01%s\x02", enter: enterBash, startup: bashStartup,
	},
	{
		Name: "zsh", quote: text.Word, set: "export %s=%s", unset: "unset %s",
		inPrompt: strings.NewReplacer("%", "%%"), invisible: "%%{%s%%}", enter: enterZsh, startup: zshStartup,
	},
	{
		Name: "fish", quote: quoteForFish, set: "set -gx %s %s", unset: "set -e %s; or true",
		inPrompt: strings.NewReplacer(), invisible: "%s", enter: enterFish, startup: fishStartup,
	},
	{
		Name: "powershell", program: "pwsh", quote: quoteForPowerShell,
		set: "$env:%s = %s", unset: "Remove-Item env:%s -ErrorAction Ignore",
		inPrompt: strings.NewReplacer(), invisible: "%s", enter: enterPowerShell, startup: powerShellStartup,
	},
}

func quoteForFish(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}

// quoteForPowerShell doubles the typographic quotes too, since any of them ends a string there.
func quoteForPowerShell(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}

// Names returns the names of the shells.
func Names() []string {
	var names []string
	for _, s := range shells {
		names = append(names, s.Name)
	}
	return names
}

// Named returns a shell of the table.
func Named(name string) (*Shell, error) {
	for _, s := range shells {
		if s.Name == name || s.program == name && name != "" {
			return s, nil
		}
	}
	return nil, hint.With(fmt.Errorf("kcm has no script for the shell %q", name), "use one of %s", strings.Join(Names(), ", "))
}

func replyDir() string { return filepath.Join(xdg.State(), "shells") }

// InitOptions adjust the startup script.
type InitOptions struct {
	// Program is how to run kcm, and Aliases are the other names that it is linked under.
	Program string
	Aliases []string
	// Pin pins the terminal at its start.
	Pin bool
	// Answered, if set, is a caller whose first reply is waiting for the script.
	Answered *Caller
}

// Init returns the startup script.
func (s *Shell) Init(o InitOptions) string {
	first, pin := &Caller{}, "0"
	if o.Answered != nil {
		first = o.Answered
	}
	if o.Pin {
		pin = "1"
	}
	script := s.script("init", "__PROGRAM__", s.quote(o.Program), "__REPLIES__", s.quote(replyDir()), "__PIN__", pin,
		"__FIRST_PID__", strconv.Itoa(first.PID), "__FIRST_SALT__", s.quote(first.salt))
	script += s.Completion(o.Program)
	for _, alias := range o.Aliases {
		script += s.script("alias", "__NAME__", alias)
	}
	return script
}

// Completion returns the script that completes kcm's command line.
func (s *Shell) Completion(program string) string {
	return s.script("complete", "__PROGRAM__", s.quote(program))
}

// script returns one of the shell's scripts, given pairs of a placeholder and its value.
func (s *Shell) script(kind string, values ...string) string {
	data, _ := scripts.ReadFile("scripts/" + kind + "." + s.Name) // a test checks that each shell has each script
	return strings.NewReplacer(values...).Replace(string(data))
}

// Quote makes text one word of a command.
func (s *Shell) Quote(text string) string { return s.quote(text) }

// Assign returns the command that sets a variable, or unsets it if value is nil.
func (s *Shell) Assign(name string, value *string) string {
	if value == nil {
		return fmt.Sprintf(s.unset, name)
	}
	return fmt.Sprintf(s.set, name, s.quote(*value))
}

// Prompt returns text as a part of the shell's prompt, where it stays text. color
// is the parameter of an SGR escape sequence, or empty.
func (s *Shell) Prompt(text, color string) string {
	text = s.inPrompt.Replace(text)
	if color == "" {
		return text
	}
	return fmt.Sprintf(s.invisible, "\x1b["+color+"m") + text + fmt.Sprintf(s.invisible, "\x1b[0m")
}
