package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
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
			Once it exits 0, every client started from this shell talks to that context.

			"-" is the previous context. On a terminal, part of a name will do, and opens the
			picker if several have it. A script needs the exact name.`,
		UsageText: "kcm use dev\nkcm use dev -n kube-system\nkcm use -\nkcm use prod --global --yes",
		Flags:     append(pinFlags(), isolateFlag(), globalFlag(), yesFlag()),
		Action:    action(runUse),
	}
}

func runUse(c *invocation) error {
	t, name, namespace := c.openForSwitch(), c.Args().First(), c.String("namespace")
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
	names, err := t.Names()
	if err != nil || slices.Contains(names, part) {
		return nil, err
	}
	var matches []string
	for _, name := range names {
		if strings.Contains(strings.ToLower(name), strings.ToLower(part)) {
			matches = append(matches, name)
		}
	}
	return matches, nil
}

// switchTo goes to a context, and says what moved.
func switchTo(c *invocation, t *terminal.Terminal, name, namespace string) error {
	if name == "" {
		return hint.With(errors.New("a context's name cannot be empty"), "check the variable that the name came from")
	}
	options, err := pinOptions(c)
	if err != nil {
		return err
	}
	options.Namespace = namespace
	s := terminal.Switch{Context: name, PinOptions: options, Global: c.Bool("global"), Consent: consent(c.Context, c)}
	if c.Bool("isolate") && !t.Pins(s.Global) {
		err := errors.New("only a pinned terminal can be isolated")
		return usage(hint.With(err, `load "kcm init" and leave out --global, or run "kcm shell %s"`, text.Word(name)))
	}
	if err := t.Switch(c.Context, s); err != nil {
		return err
	}
	saySwitched(t, s)
	if t.Pin == nil && terminal.InEnvrc() && !s.Global && !c.IsSet("kubeconfig") {
		remedy := fmt.Sprintf(`for this folder alone, write: eval "$(kcm env %s)"`, text.Word(name))
		tell("warning", `"kcm use" in an .envrc moves every unpinned terminal, and leaving the folder does not undo that`, remedy)
	}
	warn(t.AfterSwitch(c.Context, os.Stderr))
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
	sayNews(t)
}
