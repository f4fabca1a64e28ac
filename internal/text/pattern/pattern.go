// Package pattern matches names against globs. A star also matches "/" and ":",
// which are ordinary characters in a context's name.
package pattern

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A Set matches what any of its globs matches.
type Set []*glob.Pattern

// Compile reads globs.
func Compile(globs ...string) (Set, error) {
	set := make(Set, len(globs))
	for i, g := range globs {
		var err error
		if set[i], err = glob.Compile(g); err != nil {
			return nil, hint.With(fmt.Errorf("%q is not a valid pattern: %w", g, err),
				`use *, ?, [a-z] or {a,b}, and put \ before any of these that is meant as text`)
		}
	}
	return set, nil
}

// Match reports whether any of the names matches.
func (s Set) Match(names ...string) bool {
	return slices.ContainsFunc(s, func(p *glob.Pattern) bool { return slices.ContainsFunc(names, p.Match) })
}

// IsGlob reports whether s has a character that is special in a glob.
func IsGlob(s string) bool { return strings.ContainsAny(s, `*?[{\`) }

// Literal returns the glob that matches name and nothing else.
func Literal(name string) string { return glob.QuoteMeta(name) }

// Select returns the contexts that the arguments name, each once. An argument
// that is a context's exact name means that one alone. One that matches nothing
// is an error, unless missingOK.
func Select(args, contexts []string, missingOK bool) ([]string, error) {
	var chosen []string
	seen := map[string]bool{}
	for _, arg := range args {
		var found []string
		if slices.Contains(contexts, arg) {
			found = []string{arg}
		} else if IsGlob(arg) {
			set, err := Compile(arg)
			if err != nil {
				return nil, err
			}
			found = slices.DeleteFunc(slices.Clone(contexts), func(name string) bool { return !set.Match(name) })
		}
		if len(found) == 0 && !missingOK {
			return nil, text.NoContext(arg, contexts)
		}
		for _, name := range found {
			if !seen[name] {
				chosen, seen[name] = append(chosen, name), true
			}
		}
	}
	return chosen, nil
}
