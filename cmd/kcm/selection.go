package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/index/selector"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

// selectorFlag is -l. If it is repeated, every one must match.
func selectorFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "selector", Aliases: []string{"l"}, KeepSpace: true,
		Usage: "choose contexts by tags and facts, with a `SELECTOR` such as 'env=prod,version<1.30'",
	}
}

// selectorOf reads selectorFlag. Without the flag, the selector is empty.
func selectorOf(c *invocation) (selector.Selector, error) {
	given := c.StringSlice("selector")
	if len(given) == 0 {
		return selector.Selector{}, nil
	}
	s, err := selector.Parse(strings.Join(given, ","))
	return s, usage(err)
}

// A selection is the contexts that a command line asks for: those that match
// one of its patterns, if it has any, and its selector too.
type selection struct {
	patterns []string
	selector selector.Selector
	// mayBeEmpty makes it no error that nothing matches.
	mayBeEmpty bool
}

// selectContexts returns the contexts that a command is to act on, by patterns
// and selectorFlag. It fails if the line gives neither, or if nothing matches.
func selectContexts(c *invocation, t *terminal.Terminal, patterns []string) ([]merge.Context, error) {
	s, err := selectionOf(c, patterns)
	if err != nil {
		return nil, err
	}
	if s.isEverything() {
		return nil, errNothingSelected
	}
	return s.contexts(t)
}

var errNothingSelected = usage(hint.With(errors.New("no context is named"),
	"give a name, a glob such as 'dev-*', or a selector such as -l env=dev"))

func selectionOf(c *invocation, patterns []string) (selection, error) {
	s, err := selectorOf(c)
	return selection{patterns: patterns, selector: s}, err
}

// isEverything reports whether the command line left the choice open.
func (s selection) isEverything() bool { return len(s.patterns) == 0 && s.selector.Empty() }

// contexts returns what s chooses, in the order of the patterns and then by name.
func (s selection) contexts(t *terminal.Terminal) ([]merge.Context, error) {
	all, err := t.Contexts()
	if err != nil {
		return nil, err
	}
	if s.patterns, err = expandAliases(t, s.patterns); err != nil {
		return nil, err
	}
	chosen, err := s.byPattern(all)
	if err != nil || s.selector.Empty() {
		return chosen, t.ExplainHidden(err)
	}
	if err := s.selector.CheckNegatedKeys(all); err != nil {
		return nil, err
	}
	guard, err := t.Guard()
	if err != nil {
		return nil, err
	}
	asksGuard := s.selector.Uses("protected")
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(c merge.Context) bool {
		return !s.selector.Match(&c, asksGuard && guard.Protects(c))
	})
	if len(chosen) > 0 || s.mayBeEmpty {
		return chosen, nil
	}
	if err := s.selector.CheckKeys(all); err != nil {
		return nil, err
	}
	return nil, hint.With(fmt.Errorf("no context matches %s", s), `run "kcm ls -o wide" to see the tags and facts`)
}

// checkNames makes it wrong usage to give a word that is neither a name nor a glob.
func (s selection) checkNames(t *terminal.Terminal) error {
	names, err := expandAliases(t, s.patterns)
	if err != nil {
		return err
	}
	for _, name := range names {
		view, err := t.View()
		if err != nil {
			return err
		}
		if _, err := view.Need(name); err != nil && !pattern.IsGlob(name) {
			return usage(hint.With(err, "for part of a name, give a glob such as %s", text.Word("*"+name+"*")))
		}
	}
	return nil
}

func (s selection) byPattern(all []merge.Context) ([]merge.Context, error) {
	if len(s.patterns) == 0 {
		return all, nil
	}
	names, err := pattern.Select(s.patterns, namesOf(all), s.mayBeEmpty)
	if err != nil {
		return nil, err
	}
	chosen := make([]merge.Context, len(names))
	for i, name := range names {
		at, _ := slices.BinarySearchFunc(all, name, func(c merge.Context, name string) int { return strings.Compare(c.Name, name) })
		chosen[i] = all[at]
	}
	return chosen, nil
}

// String returns s as a command line would give it.
func (s selection) String() string {
	words := slices.Clone(s.patterns)
	if !s.selector.Empty() {
		words = append(words, "-l", s.selector.String())
	}
	return text.Line(words)
}

func namesOf(contexts []merge.Context) []string {
	names := make([]string, len(contexts))
	for i, c := range contexts {
		names[i] = c.Name
	}
	return names
}
