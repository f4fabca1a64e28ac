package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/text/pattern"
	"kcm/merge"
)

func rmCommand() *cli.Command {
	return &cli.Command{
		Name: "rm", Aliases: []string{"delete"}, Usage: "remove contexts", ArgsUsage: "PATTERN...",
		Description: `A pattern is an exact name or a glob, never part of a name. The cluster and user go too,
			unless another context needs them. "kcm undo" brings them all back. A glob matches
			only what "kcm ls" shows, which inside "kcm shell" is one context.`,
		UsageText: "kcm rm old-cluster\nkcm rm 'kind-*' --dry-run\nkcm rm api --if-exists",
		Flags: changeFlags(
			&cli.BoolFlag{Name: "if-exists", Usage: "succeed even if nothing matches"},
			&cli.BoolFlag{Name: "exclude", Usage: "also keep saved sources from bringing them back"}),
		Action: action(runRm),
	}
}

func runRm(c *invocation) error {
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	// The change itself reports an unreadable file.
	before, _ := t.Contexts()
	result, err := change(c, t, func(p *merge.Plan) error {
		config, err := p.Config()
		if err != nil {
			return err
		}
		candidates := slices.Clone(c.Args().Slice())
		for _, context := range before {
			candidates = append(candidates, context.Name)
		}
		candidates = slices.DeleteFunc(candidates, func(name string) bool { return config.Contexts[name] == nil })
		slices.Sort(candidates)
		names, err := pattern.Select(c.Args().Slice(), candidates, c.Bool("if-exists"))
		if err != nil {
			return err
		}
		return p.Remove(names...)
	})
	if err != nil {
		return err
	}
	if err := show(c, t, result); err != nil {
		return err
	}
	return offerExclusion(c, t, changed(before, result.Changes, merge.Removed))
}
