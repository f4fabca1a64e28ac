package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/terminal/private"
	"kcm/internal/text"
)

// glance returns the terminal with its own pin up to date. It is for the commands
// that run at every prompt.
func glance(ctx context.Context, file string) *terminal.Terminal {
	t := terminal.Open(file, caller)
	if err := t.Settle(ctx); err != nil {
		// The command itself will say if the real files are unreadable.
		if _, unreadable := t.View(); unreadable == nil {
			warn(err)
		}
	}
	return t
}

// open is glance that also collects what was left in other terminals' overlays,
// and says what has happened.
func open(c *cli.Context) *terminal.Terminal { return openFile(c.Context, c.String("kubeconfig")) }

func openFile(ctx context.Context, file string) *terminal.Terminal {
	t := glance(ctx, file)
	_ = t.Sweep(ctx) // each terminal reports its own overlay's faults
	sayNews(t)
	return t
}

// openReal is open for a command that changes entries. Under "kcm exec" and "kcm
// shell", that goes to the real files and not to the private one.
func openReal(c *cli.Context) (*terminal.Terminal, error) {
	t := open(c)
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
