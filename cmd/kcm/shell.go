package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/host/disk"
	"kcm/internal/terminal/contextenv"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
)

func shellCommand() *cli.Command {
	return &cli.Command{
		Name: "shell", Usage: "start a shell that sees only one context", ArgsUsage: "CONTEXT",
		Description: `It is "kcm exec" with your $SHELL as the command, or on Windows the calling shell.`,
		UsageText:   "kcm shell dev\nkcm shell prod -n shop\nkcm shell dev --with prod --read-only --allow dev/sandbox",
		Flags:       privateFlags(),
		Action:      action(runShell),
	}
}

func runShell(c *invocation) error {
	t, name := c.openForSwitch(), c.Args().First()
	if matches, err := partial(c, t, name); err != nil {
		return err
	} else if len(matches) == 1 {
		name = matches[0]
	}
	chosen, err := selectContexts(c, t, []string{name})
	if err != nil {
		return err
	}
	if len(chosen) > 1 {
		return usage(hint.With(fmt.Errorf("%q matches %d contexts, and a shell has one", name, len(chosen)), "give the exact name"))
	}
	runs, err := prepare(c, t, namesOf(chosen), []string{shell.UsersProgram()})
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "kcm-")
	if err != nil {
		return hint.With(err, "free some space, or set TMPDIR to a folder that kcm can write")
	}
	defer disk.RemoveAll(scratch)
	run, entered := runs[0], runs[0].to.Context()
	entered.Namespace = cmp.Or(run.options.Namespace, entered.Namespace)
	run.starting = func(pin string) error {
		if all, err := t.Settings(); err == nil {
			warn(contextenv.RunOnSwitch(c.Context, all, entered, run.cmd.Env, os.Stderr))
		}
		return shell.Enter(run.cmd, pin, scratch)
	}
	if interactive() {
		say(`this shell sees only %s; "exit" leaves it`, quotedList(slices.Compact(append([]string{entered.Name}, run.options.With...))))
	}
	return run.alone(c, t)
}
