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
		Name: "init", Usage: "print the script for your shell's startup file", ArgsUsage: shellNames(),
		Description: `With it loaded, each terminal has a context of its own, commands and names complete, and
			$KCM_PROMPT holds the context for your prompt. It makes no network call.`,
		UsageText: "eval \"$(kcm init bash --pin)\"\n" +
			"eval \"$(kcm init zsh --auto-sync 12h)\"\n" +
			"kcm init fish | source\n" +
			"kcm init powershell | Out-String | Invoke-Expression",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "pin", Usage: "give each new terminal a kubeconfig of its own (a pin) from its start, so that nothing done elsewhere can move it"},
			&cli.DurationFlag{Name: "auto-sync", Usage: "run the saved sources in the background if the last sync is older than this `DURATION`"},
		},
		Action: action(runInit),
	}
}

func runInit(c *invocation) error {
	dialect, err := shell.Named(c.Args().First())
	if err != nil {
		return usage(err)
	}
	if c.IsSet("auto-sync") && c.Duration("auto-sync") <= 0 {
		return usage(errors.New("--auto-sync needs a length of time, such as 12h"))
	}
	linked := slices.DeleteFunc([]string{"kubectx", "kubens"}, func(name string) bool { return !source.LinkedAs(name) })
	options := shell.InitOptions{Program: source.Self(), Aliases: linked, Pin: c.Bool("pin")}
	options.Answered = answerFirstPrompt(c, dialect)
	if err := print(dialect.Init(options)); err != nil || !c.IsSet("auto-sync") || mayManage("a sync") != nil {
		return err
	}
	if failure := autosync.Start(c.Duration("auto-sync"), c.String("kubeconfig")); failure != "" {
		say(`the background sync failed: %s; run "kcm sync" to see more`, failure)
	}
	return nil
}

// answerFirstPrompt does now what the first prompt would start a process for. It
// returns the caller that it has answered, or nil.
func answerFirstPrompt(c *invocation, dialect *shell.Shell) *shell.Caller {
	caller := shell.Expected(dialect, c.Bool("pin"))
	if caller == nil || c.shell != nil {
		return nil
	}
	t := terminal.Open("", caller)
	if t.HasPinEdits() {
		return nil // printing a script writes to no kubeconfig
	}
	if err := t.Hook(c.Context); err != nil {
		return nil // the prompt will meet it again, and report it
	}
	sayNews(t)
	return caller
}

// runHook is what the script calls at a prompt when something has changed.
func runHook(caller *shell.Caller) error {
	t := terminal.Open("", caller)
	warn(t.Hook(context.Background()))
	sayNews(t)
	return nil
}
