package main

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/source"
	"kcm/internal/source/autosync"
	"kcm/internal/terminal"
	"kcm/internal/terminal/shell"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "print the script for your shell's startup file", ArgsUsage: "bash|zsh|fish",
		Description: `With it loaded, each terminal has a context of its own, commands and names complete, and
			$KCM_PROMPT holds the context for your prompt. It makes no network call.`,
		UsageText: "eval \"$(kcm init bash)\"\neval \"$(kcm init zsh --auto-sync 12h)\"\nkcm init fish | source",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "auto-sync", Usage: "run the saved sources in the background if the last sync is older than this `DURATION`"},
		},
		Action: action(runInit),
	}
}

func runInit(c *invocation) error {
	name := c.Args().First()
	if err := shell.Check(name); err != nil {
		return usage(err)
	}
	if c.IsSet("auto-sync") && c.Duration("auto-sync") <= 0 {
		return usage(errors.New("--auto-sync needs a length of time, such as 12h"))
	}
	linked := slices.DeleteFunc([]string{"kubectx", "kubens"}, func(name string) bool { return !source.LinkedAs(name) })
	if err := print(shell.Init(name, source.Self(), linked)); err != nil || !c.IsSet("auto-sync") {
		return err
	}
	if failure := autosync.Start(c.Duration("auto-sync"), c.String("kubeconfig")); failure != "" {
		say(`the background sync failed: %s; run "kcm sync" to see more`, failure)
	}
	return nil
}

// runHook is what the script calls at a prompt when something has changed.
func runHook(caller *shell.Caller) error {
	t := terminal.Open("", caller)
	warn(t.Hook(context.Background()))
	sayNews(t)
	return nil
}
