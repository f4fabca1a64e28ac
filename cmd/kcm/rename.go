package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"kcm/internal/source"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func renameCommand() *cli.Command {
	return &cli.Command{
		Name: "rename", Usage: "give a context another name, or many at once", ArgsUsage: "[CONTEXT] [NEW-NAME]",
		Description: `It never overwrites a context. The current context, pinned terminals, aliases, favourites
			and later syncs follow.

			--template renames every context, or those that a glob or -l chooses, as one revision. If
			two names would clash, it renames none. A context that lacks a field keeps its name. The
			fields are {name}, {cluster}, {region}, {account}, {accountName}, {profile}, {role},
			{version} and {provider}. A Go template can also use {{.Tags.KEY}}.`,
		UsageText: "kcm rename api.eu-west-1.123456789012 api\n" +
			"kcm rename --template '{cluster}.{accountName}' -l provider=eks --dry-run",
		Flags: changeFlags(
			&cli.StringFlag{Name: "template", Usage: "rename contexts by this `TEMPLATE`"},
			selectorFlag()),
		Action: action(runRename),
	}
}

func runRename(c *invocation) error {
	if c.IsSet("template") {
		return renameByTemplate(c)
	}
	if c.NArg() != 2 || c.IsSet("selector") {
		return renameUsage(`"kcm rename" needs CONTEXT NEW-NAME, or --template`)
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	result, err := applyPlan(c, t, func(p *merge.Plan) error { return p.Rename(c.Args().Get(0), c.Args().Get(1)) })
	if err != nil {
		return err
	}
	return show(c, t, result)
}

func renameUsage(fault string) error {
	return usage(hint.With(errors.New(fault),
		"usage: kcm rename CONTEXT NEW-NAME, or kcm rename --template TEMPLATE [GLOB] [-l SELECTOR]"))
}

func renameByTemplate(c *invocation) error {
	if c.NArg() > 1 {
		return renameUsage("--template takes the place of NEW-NAME")
	}
	template, err := source.ParseNameTemplate(c.String("template"))
	if err != nil {
		return usage(err)
	}
	chosen, err := selectionOf(c, c.Args().Slice())
	if err != nil {
		return err
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	contexts, err := chosen.contexts(t)
	if err != nil {
		return err
	}
	var kept []merge.Change
	result, err := applyPlan(c, t, func(p *merge.Plan) (err error) {
		kept, err = template.Rename(p, contexts)
		return err
	})
	if err != nil {
		return err
	}
	result.Changes = append(result.Changes, kept...)
	return show(c, t, result)
}
