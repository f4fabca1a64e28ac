package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/terminal/shell"
)

func promptCommand() *cli.Command {
	return &cli.Command{
		Name: "prompt", Usage: "print the context and namespace, for a prompt",
		Description: `It prints nothing if no context is current. With "kcm init" loaded, $KCM_PROMPT holds the
			same text and costs no process.

			A format is a Go template over .Context, .Namespace, .Cluster, .User, .Account, .Region,
			.Provider, .Label, .Access, .Protected, .Pinned, .Short and .Login. {context} is short for {{.Context}}.
			{short} is the context's alias, or the fewest parts of its name that tell it from the others.
			{login} warns in the last half hour of a login that kcm cannot renew. The default is
			'{context}:{namespace} {label} {login}', with {short} for a name of over 16 characters.
			KCM_PROMPT_FORMAT sets another.`,
		UsageText: "kcm prompt\nkcm prompt --format '{context} ({namespace})'",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "print this `TEMPLATE`"},
			&cli.StringFlag{Name: "shell", Usage: "`" + shellNames() + "` escape and colour the text for this shell's prompt"},
			&cli.BoolFlag{Name: "color", Usage: "colour the text even if the output is no terminal, as for starship"},
		},
		Action: action(runPrompt),
	}
}

func runPrompt(c *invocation) error {
	name, format := c.String("shell"), cmp.Or(c.String("format"), os.Getenv(terminal.FormatVariable))
	dialect := shell.Plain
	if name != "" {
		var err error
		if dialect, err = shell.Named(name); err != nil {
			return usage(err)
		}
	}
	if err := terminal.CheckFormat(format); err != nil {
		return usage(err)
	}
	prompt, err := c.openForReading().Prompt(format)
	switch {
	case err != nil || prompt.Text == "":
		return err
	case name != "":
		return print(prompt.For(dialect))
	case isTerminal(os.Stdout) || c.Bool("color"):
		return print(prompt.For(dialect) + "\n")
	}
	return print(prompt.Text + "\n")
}
