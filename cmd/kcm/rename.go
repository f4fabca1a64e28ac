package main

import (
	"github.com/urfave/cli/v2"

	"kcm/merge"
)

func renameCommand() *cli.Command {
	return &cli.Command{
		Name: "rename", Usage: "give a context another name", ArgsUsage: "CONTEXT NEW-NAME",
		Description: "It never overwrites a context. The current context, pinned terminals and later syncs follow.",
		UsageText:   "kcm rename api.eu-west-1.123456789012 api",
		Flags:       changeFlags(),
		Action: action(func(c *invocation) error {
			t, err := c.openForChange()
			if err != nil {
				return err
			}
			result, err := change(c, t, func(p *merge.Plan) error { return p.Rename(c.Args().Get(0), c.Args().Get(1)) })
			if err != nil {
				return err
			}
			return show(c, t, result)
		}),
	}
}
