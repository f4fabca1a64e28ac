package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"kcm/internal/text/hint"
)

func shellCommand() *cli.Command {
	return &cli.Command{
		Name: "shell", Usage: "start a shell that sees only one context", ArgsUsage: "CONTEXT",
		Description: `It is "kcm exec" with your $SHELL as the command.`,
		UsageText:   "kcm shell dev\nkcm shell prod -n shop",
		Flags:       privateFlags(),
		Action:      action(runShell),
	}
}

func runShell(c *invocation) error {
	t, name := c.openForReading(), c.Args().First()
	if matches, err := partial(c, t, name); err != nil {
		return err
	} else if len(matches) == 1 {
		name = matches[0]
	}
	runs, err := prepare(c, t, name, []string{cmp.Or(os.Getenv("SHELL"), os.Getenv("COMSPEC"), "/bin/sh")})
	if err != nil {
		return err
	}
	if len(runs) > 1 {
		return usage(hint.With(fmt.Errorf("%q matches %d contexts, and a shell has one", name, len(runs)), "give the exact name"))
	}
	runs[0].isShell = true
	if all, _ := t.Settings(); all.Protected.Match(runs[0].context) { // prepare has checked them
		runs[0].limit = all.Protected.TimeLimit
	}
	if interactive() {
		say(`this shell sees only %q; "exit" leaves it`, runs[0].context.Name)
	}
	return runs[0].alone(c, t)
}
