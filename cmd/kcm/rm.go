package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

func rmCommand() *cli.Command {
	return &cli.Command{
		Name: "rm", Aliases: []string{"delete"}, Usage: "remove contexts", ArgsUsage: "PATTERN...",
		Description: `A pattern is an exact name or a glob, never part of a name. The cluster and user go too,
			unless another context needs them. "kcm undo" brings them all back.`,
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
	before, _ := t.Contexts() // the change itself reports an unreadable file
	result, err := change(c, t, func(p *merge.Plan) error {
		config, err := p.Config()
		if err != nil {
			return err
		}
		names, err := pattern.Select(c.Args().Slice(), slices.Sorted(maps.Keys(config.Contexts)), c.Bool("if-exists"))
		return cmp.Or(err, p.Remove(names...))
	})
	if err != nil {
		return err
	}
	if err := show(c, t, result); err != nil {
		return err
	}
	removed := map[string]bool{}
	for _, ch := range result.Changes {
		removed[ch.Context] = true
	}
	return keepAway(c, t, slices.DeleteFunc(before, func(e merge.Context) bool { return !removed[e.Name] || e.ID == "" }))
}

// keepAway says that synced contexts will return, and excludes them if asked to.
func keepAway(c *invocation, t *terminal.Terminal, synced []merge.Context) error {
	all, err := t.Settings()
	if err != nil || len(synced) == 0 {
		return err
	}
	unsaved := slices.Clone(synced)
	for _, name := range all.Sources.Names() {
		var (
			names []string
			globs []settings.Glob
		)
		last := cmp.Or(source.LastResult(name), &source.Result{})
		for _, e := range synced {
			if slices.Contains(last.IDs, e.ID) || len(last.IDs) == 0 && all.Sources[name].Provider == e.Provider {
				names, globs = append(names, e.Name), append(globs, source.Exclusion(e))
				unsaved = slices.DeleteFunc(unsaved, func(other merge.Context) bool { return other.Name == e.Name })
			}
		}
		if len(names) > 0 {
			if err := exclude(c, name, names, globs); err != nil {
				return err
			}
		}
	}
	if len(unsaved) > 0 {
		var names []string
		for _, e := range unsaved {
			names = append(names, e.Name)
		}
		say(`%s will return at the next "kcm sync %s" if still there; give that --exclude to keep it away`, text.List(names, 3), unsaved[0].Provider)
	}
	return nil
}

func exclude(c *invocation, name string, contexts []string, globs []settings.Glob) (err error) {
	fact, wanted := fmt.Sprintf("%s will return at the next sync of source %q", text.List(contexts, 3), name), c.Bool("exclude")
	switch {
	case c.Bool("dry-run") && wanted:
		say("would exclude %s from source %q", text.List(contexts, 3), name)
		return nil
	case wanted:
	case interactive() && !c.Bool("dry-run") && !c.Bool("if-exists") && !wantsJSON(c):
		if wanted, err = ask(c.Context, text.Safe(fact)+". Exclude it there?"); err != nil || !wanted {
			return nil // the removal is done, whatever the answer
		}
	default:
		say("%s", fact)
		say(`hint: "kcm rm --exclude" keeps a context away, as does "exclude:" in the settings`)
		return nil
	}
	if err := settings.Exclude(c.Context, name, globs...); err != nil {
		return err
	}
	say("excluded %s from source %q", text.List(contexts, 3), name)
	return nil
}
