package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
)

func currentCommand() *cli.Command {
	return &cli.Command{
		Name: "current", Usage: "print the context that kubectl uses here",
		Description: "It exits 1 if there is none.",
		UsageText:   "kcm current\nkcm current -n",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "print its namespace instead"},
			outputFlag("json"),
		},
		Action: action(runCurrent),
	}
}

func runCurrent(c *invocation) error {
	t := c.openForReading()
	sayNews(t)
	if !c.Bool("namespace") && !wantsJSON(c) {
		name, err := t.CurrentName()
		if err != nil || name == "" {
			return cmp.Or(err, terminal.ErrNoContext)
		}
		return printLines(name)
	}
	e, err := t.Current()
	if err != nil {
		return err
	}
	if e.Namespace = cmp.Or(e.Namespace, "default"); !wantsJSON(c) {
		return printLines(e.Namespace)
	}
	guard, err := t.Guard()
	if err != nil {
		return err
	}
	return printJSON(struct {
		listed
		Pinned bool `json:"pinned"`
	}{listed{Context: e.Context, Protected: guard.Protects(e.Context), Access: guard.Level(e.Context)}, t.Pin != nil})
}
