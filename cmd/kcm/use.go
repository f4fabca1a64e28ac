package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/index/shortname"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func useCommand() *cli.Command {
	return &cli.Command{
		Name: "use", Usage: "switch to a context", ArgsUsage: "CONTEXT|- [WORD...]",
		Description: `With "kcm init" loaded this moves one terminal; without, it changes the file.
			Once it exits 0, every client started from this shell talks to that context.

			"-" is the previous context. On a terminal, part of a name will do, or several words in any
			order, which can also be in facts and tags. The picker opens if several contexts have them.
			A script needs the exact name, or an alias.`,
		UsageText: "kcm use dev\nkcm use dev -n kube-system\nkcm use payments prod\nkcm use -\nkcm use prod --global --yes",
		Flags:     append(pinFlags(), isolateFlag(), globalFlag(), yesFlag()),
		Action:    action(runUse),
	}
}

func runUse(c *invocation) error {
	t, name, namespace := c.openForSwitch(), c.Args().First(), c.String("namespace")
	if err := merge.CheckNamespace(namespace); err != nil {
		return usage(err)
	}
	if c.NArg() > 1 && (name == "-" || !typedByPerson(c)) {
		err := fmt.Errorf("unexpected argument %q", c.Args().Get(1))
		return usage(hint.With(err, "give one exact name; only on a terminal can several words choose a context"))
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
	name = strings.Join(c.Args().Slice(), " ")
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

// typedByPerson reports whether someone is there to see which context a guess leads to.
func typedByPerson(c *invocation) bool {
	return interactive() && isTerminal(os.Stdout) && (c.shell == nil || c.shell.Interactive)
}

// partial returns the contexts that typed can mean, if it is not a name itself: that of
// an alias, or for a person those that it is a part, the short form or some words of.
func partial(c *invocation, t *terminal.Terminal, typed string) ([]string, error) {
	name, err := expandAlias(t, typed)
	if err != nil || name != typed {
		return []string{name}, err
	}
	if !typedByPerson(c) {
		return nil, nil
	}
	names, err := t.Names()
	if err != nil || slices.Contains(names, typed) {
		return nil, err
	}
	if words := strings.Fields(typed); len(words) > 1 {
		contexts, err := t.Contexts()
		return shortname.WithWords(words, contexts), err
	}
	return shortname.Matching(typed, names), nil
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
	if s.Restrictions.Any() && !t.Pins(s.Global) {
		err := errors.New("only a pinned terminal can be restricted")
		return usage(hint.With(err, `load "kcm init" and leave out --global, or run "kcm shell %s" with the same flags`, text.Word(name)))
	}
	if err := t.Switch(c.Context, s); err != nil {
		return err
	}
	saySwitched(t, s)
	sayAccess(t)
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
	switch {
	case t.Pin == nil:
		line += " in " + text.Safe(short(t.Home()))
	case t.Shell() != nil && t.Shell().Subshell:
		line += " in this subshell only"
	default:
		line += " in this terminal"
	}
	if t.Pin != nil && !t.Pin.Restrictions.Until.IsZero() {
		line += " until " + t.Pin.Restrictions.Until.Local().Format(time.TimeOnly)
	}
	fmt.Fprintln(os.Stderr, message(line))
	sayNews(t)
}
