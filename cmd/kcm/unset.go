package main

import (
	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
)

func unsetCommand() *cli.Command {
	return &cli.Command{
		Name: "unset", Usage: "leave this terminal with no context",
		Description: `Every client then fails, until the next switch. Without "kcm init", it clears the
			file's current context.`,
		UsageText: "kcm unset\nkcm unset --global",
		Flags:     []cli.Flag{globalFlag()},
		Action:    action(runUnset),
	}
}

func runUnset(c *invocation) error {
	t := c.openForSwitch()
	if err := t.Switch(c.Context, terminal.Switch{Global: c.Bool("global")}); err != nil {
		return err
	}
	if t.Pin != nil {
		say("this terminal has no context now")
	} else {
		say("no context is current now")
	}
	sayNews(t)
	return nil
}
