package main

import (
	"cmp"
	"context"
	"os"
	"runtime"

	"kcm/internal/cluster/namespaces"
	"kcm/internal/settings"
	"kcm/internal/terminal"
	"kcm/internal/terminal/trail"
	"kcm/merge"
	"kcm/tui"
)

func runPicker(c *invocation) error {
	if c.Bool("version") {
		return printLines("kcm " + version() + " (" + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")")
	}
	if !canPick() {
		return printNames(c.openForReading())
	}
	t := c.openForSwitch()
	if names, err := t.Names(); err == nil && len(names) == 0 && mayManage("setup") == nil {
		if err := mustAgree(c.Context, `there are no contexts yet. Run "kcm setup" now?`); err != nil {
			return err
		}
		return runSetup(c, false)
	}
	return pick(c, t, "", "")
}

func canPick() bool { return interactive() && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb" }

func printNames(t *terminal.Terminal) error {
	names, err := t.Names()
	if err != nil {
		return err
	}
	return printLines(names...)
}

func newPicker(t *terminal.Terminal) (tui.Picker, error) {
	guard, err := t.Guard()
	if err != nil {
		return tui.Picker{}, err
	}
	return tui.Picker{
		Protected: guard.Protects,
		Level:     func(c merge.Context) string { return levelLabel(guard.Level(c)) },
		Namespaces: func(c merge.Context) ([]string, func(context.Context) ([]string, error)) {
			return namespaces.Cached(c), func(ctx context.Context) ([]string, error) {
				client, err := connect(t, c.Name, false)
				if err != nil {
					return nil, err
				}
				return namespaces.Refresh(ctx, client, c)
			}
		},
	}, nil
}

// addNames gives a picker the aliases and favourites of the settings.
func addNames(c *invocation, t *terminal.Terminal, picker *tui.Picker) error {
	all, err := t.Settings()
	if err != nil {
		return err
	}
	picker.Aliases, picker.Favourites = all.Aliases.ByContext(), all.Favourites
	if mayManage("a favourite") != nil {
		return nil
	}
	picker.SetFavourite = func(name string, favourite bool) error {
		return settings.SetFavourite(c.Context, name, favourite)
	}
	return nil
}

// pickSeveral lets the user mark contexts. verb says what will be done with them.
func pickSeveral(c *invocation, t *terminal.Terminal, verb string) ([]merge.Context, error) {
	picker, err := newPicker(t)
	if err != nil {
		return nil, err
	}
	if picker.Contexts, err = t.Contexts(); err != nil {
		return nil, err
	}
	if err := addNames(c, t, &picker); err != nil {
		return nil, err
	}
	return picker.PickSeveral(c.Context, os.Stdin, os.Stderr, verb)
}

// pick lets the user choose a context, and switches to it.
func pick(c *invocation, t *terminal.Terminal, query, namespace string) error {
	picker, err := newPicker(t)
	if err != nil {
		return err
	}
	if picker.Contexts, err = t.Contexts(); err != nil {
		return err
	}
	if err := addNames(c, t, &picker); err != nil {
		return err
	}
	picker.Query, picker.Recent = query, trail.Load(t.Files).Recent
	choice, err := picker.Pick(c.Context, os.Stdin, os.Stderr)
	if err != nil {
		return err
	}
	// The files may have changed while the picker was open.
	return switchTo(c, c.openForSwitch(), choice.Context.Name, cmp.Or(choice.Namespace, namespace))
}
