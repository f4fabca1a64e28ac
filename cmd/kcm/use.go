package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func useCommand() *cli.Command {
	return &cli.Command{
		Name: "use", Usage: "switch to a context", ArgsUsage: "CONTEXT|-",
		Description: `With "kcm init" loaded this moves one terminal; without, it changes the file.
			Once it exits 0, the next kubectl in this shell talks to that context.

			"-" is the previous context. On a terminal, part of a name will do, and opens the
			picker if several have it. A script needs the exact name.`,
		UsageText: "kcm use dev\nkcm use dev -n kube-system\nkcm use -\nkcm use prod --global --yes",
		Flags:     []cli.Flag{namespaceFlag("also switch to this `NAMESPACE`, without asking the cluster"), globalFlag(), yesFlag()},
		Action:    action(runUse),
	}
}

func runUse(c *invocation) error {
	t, name, namespace := c.openForReading(), c.Args().First(), c.String("namespace")
	if err := merge.CheckNamespace(namespace); err != nil {
		return usage(err)
	}
	if name == "-" {
		current, err := t.CurrentName()
		if err != nil {
			return err
		}
		if name = t.Steps().Context.Back(current); name == "" {
			return hint.With(errors.New("there is no previous context"), `run "kcm use NAME" first`)
		}
		return switchTo(c, t, name, namespace)
	}
	matches, err := partial(c, t, name)
	switch {
	case err != nil:
		return err
	case len(matches) > 1:
		return pick(c, t, name, namespace)
	case len(matches) == 1:
		name = matches[0]
	}
	return switchTo(c, t, name, namespace)
}

// partial returns the names that contain part, if a person typed it and it is not
// a name itself.
func partial(c *invocation, t *terminal.Terminal, part string) ([]string, error) {
	if !interactive() || !isTerminal(os.Stdout) || c.shell != nil && !c.shell.Interactive {
		return nil, nil
	}
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	if _, exact, err := view.Find(part); exact || err != nil {
		return nil, err
	}
	names, err := view.Names()
	var matches []string
	for _, name := range names {
		if strings.Contains(strings.ToLower(name), strings.ToLower(part)) {
			matches = append(matches, name)
		}
	}
	return matches, err
}

// switchTo is every switch of context: it asks if it must, and says what moved.
func switchTo(c *invocation, t *terminal.Terminal, name, namespace string) error {
	s := terminal.Switch{Context: name, Namespace: namespace, Global: c.Bool("global"), Renew: true}
	settings, err := t.Settings()
	if err != nil {
		return err
	}
	// A plain switch in the file finds a missing name by itself, and reads it once.
	if settings.Protected.Any() || t.Pin != nil || c.IsSet("kubeconfig") {
		view, err := t.View()
		if err != nil {
			return err
		}
		e, err := view.Need(name)
		if err != nil {
			return err
		}
		if err := t.Check(s); err != nil {
			return err
		}
		if err := confirm(c.Context, t, c.Bool("yes"), e.Context); err != nil {
			return err
		}
	}
	if err := t.Switch(c.Context, s); err != nil {
		return err
	}
	saySwitched(t, s)
	return nil
}

func saySwitched(t *terminal.Terminal, s terminal.Switch) {
	line := "switched to " + painter(os.Stderr)(bold, text.Safe(s.Context))
	if s.Namespace != "" {
		line += ", namespace " + s.Namespace + ","
	}
	if t.Pin == nil {
		line += " in " + text.Safe(short(t.Home()))
	} else if line += " in this terminal"; !t.Pin.Until.IsZero() {
		line += " until " + t.Pin.Until.Local().Format(time.TimeOnly)
	}
	fmt.Fprintln(os.Stderr, "kcm:", line)
}
