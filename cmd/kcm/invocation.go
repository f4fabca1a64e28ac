package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/terminal/private"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
)

// flags are the parsed flags and arguments.
type flags = cli.Context

// An invocation is one run of a command: its flags, its arguments and who called it.
type invocation struct {
	*flags
	context.Context
	// shell is the shell function that started this process, or nil.
	shell *shell.Caller
	// tail is what followed "--", for the commands that pass it on.
	tail []string
}

// invocationKey is where the invocation waits in the app's metadata until its flags are parsed.
const invocationKey = "invocation"

// action adapts a command's function to urfave/cli.
func action(run func(*invocation) error) cli.ActionFunc {
	return func(parsed *cli.Context) error {
		c := parsed.App.Metadata[invocationKey].(*invocation)
		c.flags, c.Context = parsed, traced(parsed)
		return run(c)
	}
}

// openForReading returns the terminal for a command that changes no entry.
func (c *invocation) openForReading() *terminal.Terminal {
	t := terminal.Open(c.String("kubeconfig"), c.shell)
	if err := t.Settle(c.Context); err != nil {
		// The command itself will say if the real files are unreadable.
		if _, unreadable := t.View(); unreadable == nil {
			warn(err)
		}
	}
	_ = t.Sweep(c.Context) // each terminal reports its own overlay's faults
	sayNews(t)
	return t
}

// openForChange returns the terminal for a command that changes entries. Under
// "kcm exec" and "kcm shell", it has the real files and not the private one.
func (c *invocation) openForChange() (*terminal.Terminal, error) {
	t := c.openForReading()
	if real := private.Origin(t.Files); real != "" && !c.IsSet("kubeconfig") {
		t = terminal.Open(real, nil)
	}
	_, err := t.Settings()
	return t, err
}

func sayNews(t *terminal.Terminal) {
	var names []string
	for _, moved := range t.Moved() {
		if moved.Context != "" {
			names = append(names, moved.Context)
		}
	}
	if len(names) > 0 {
		say("another tool added %s in a pinned terminal; moved to %s", text.List(names, 5), short(t.Home()))
	}
	if notice := t.Notice(); notice != "" {
		tell("warning", notice, `run "kcm" to pick one`)
	}
}
