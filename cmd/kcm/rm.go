package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/index/selector"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/merge"
	"kcm/tui"
)

func rmCommand() *cli.Command {
	return &cli.Command{
		Name: "rm", Aliases: []string{"delete"}, Usage: "remove contexts", ArgsUsage: "[PATTERN...]",
		Description: `A pattern is an exact name or a glob, never part of a name. The cluster and user go too,
			unless another context needs them. "kcm undo" brings them all back. A glob matches
			only what "kcm ls" shows, which inside "kcm shell" is one context.

			On a terminal, "kcm rm" alone opens the picker, in which Tab marks several, and -l
			lists what it matches and asks first.`,
		UsageText: "kcm rm old-cluster\nkcm rm 'kind-*' --dry-run\nkcm rm -l stale\nkcm rm api --if-exists",
		Flags: changeFlags(
			selectorFlag(),
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask before removing what -l matches"},
			&cli.BoolFlag{Name: "if-exists", Usage: "succeed even if nothing matches"},
			&cli.BoolFlag{Name: "exclude", Usage: "also keep saved sources from bringing them back"}),
		Action: action(runRm),
	}
}

func runRm(c *invocation) error {
	chosen, err := selectionOf(c, c.Args().Slice())
	if err != nil {
		return err
	}
	chosen.mayBeEmpty = c.Bool("if-exists")
	// With --if-exists, the names have most likely come from an empty variable.
	if chosen.isEverything() && (!typedByPerson(c) || !canPick() || chosen.mayBeEmpty) {
		return errNothingSelected
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	if err := refuseAliases(t, chosen.patterns); err != nil {
		return err
	}
	// The change itself reports an unreadable file.
	before, _ := t.Contexts()
	remove, err := removal(c, t, chosen, before)
	if err != nil {
		return err
	}
	result, err := applyPlan(c, t, remove)
	if err != nil {
		return err
	}
	if err := show(c, t, result); err != nil {
		return err
	}
	// No sync brings back a stale context.
	removed := slices.DeleteFunc(changed(before, result.Changes, merge.Removed), func(c merge.Context) bool { return selector.Stale(&c) })
	return offerExclusion(c, t, removed)
}

// refuseAliases fails for an alias, since it is not clear which of the two should go.
func refuseAliases(t *terminal.Terminal, words []string) error {
	for _, word := range words {
		if name, err := expandAlias(t, word); err == nil && name != word {
			return hint.With(fmt.Errorf("%q is an alias", word),
				`run "kcm rm %s" to remove its context, or "kcm alias --rm %s"`, text.Word(name), text.Word(word))
		} else if name, err := expandShort(t, word); err == nil && name != word {
			return hint.With(fmt.Errorf("%q is only the short form of a name", word), `run "kcm rm %s"`, text.Word(name))
		}
	}
	return nil
}

// removal returns the change that the command line, or the user in the picker, asks for.
func removal(c *invocation, t *terminal.Terminal, chosen selection, shown []merge.Context) (func(*merge.Plan) error, error) {
	var (
		contexts []merge.Context
		err      error
	)
	switch {
	case chosen.isEverything():
		contexts, err = pickSeveral(c, t, "remove")
	case chosen.selector.Empty():
		return func(p *merge.Plan) error { return removeMatching(p, chosen, namesOf(shown)) }, nil
	default:
		contexts, err = chosen.contexts(t)
	}
	if err != nil {
		return nil, err
	}
	return func(p *merge.Plan) error { return removeUnchanged(p, contexts) }, confirmRemoval(c, t, contexts)
}

// confirmRemoval shows a person the names and asks. A selector names none of them, and
// the picker's filter may have hidden some of its marks.
func confirmRemoval(c *invocation, t *terminal.Terminal, contexts []merge.Context) error {
	if len(contexts) == 0 || !typedByPerson(c) || c.Bool("yes") || c.Bool("dry-run") {
		return nil
	}
	guard, err := t.Guard()
	if err != nil {
		return err
	}
	for _, picked := range contexts {
		say("%s%s", picked.Name, labelIf(guard.Protects(picked), " (protected)"))
	}
	agreed, err := ask(c.Context, "Remove "+text.Count(len(contexts), "context")+"?")
	if err == nil && !agreed {
		err = tui.ErrCancelled
	}
	return err
}

// removeMatching lets a glob match only the names that are shown, and an exact name any.
func removeMatching(p *merge.Plan, chosen selection, shown []string) error {
	config, err := p.Config()
	if err != nil {
		return err
	}
	candidates := slices.DeleteFunc(slices.Concat(chosen.patterns, shown), func(name string) bool { return config.Contexts[name] == nil })
	slices.Sort(candidates)
	names, err := pattern.Select(chosen.patterns, candidates, chosen.mayBeEmpty)
	if err != nil {
		return err
	}
	return p.Remove(names...)
}

// removeUnchanged fails if a name has come to mean another context since it was chosen.
func removeUnchanged(p *merge.Plan, contexts []merge.Context) error {
	config, err := p.Config()
	if err != nil {
		return err
	}
	for _, c := range contexts {
		if now := config.Contexts[c.Name]; now == nil || now.Cluster != c.Cluster || now.AuthInfo != c.User {
			return hint.With(fmt.Errorf("context %q changed after it was chosen, so nothing was removed", c.Name), "run the command again")
		}
	}
	return p.Remove(namesOf(contexts)...)
}
