// Package selector chooses contexts by their tags and facts, in the style of
// kubectl's -l: "env=prod,region=eu-*,version<1.30,!protected".
//
// Beyond kubectl's syntax, values are globs, and <, <=, > and >= compare
// versions. A fact hides a tag of the same name, so that no tag can pass for
// "protected"; "tag:KEY" always means the tag.
package selector

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// tagPrefix makes a key mean a tag, whatever the facts are called.
const tagPrefix = "tag:"

// facts are the keys that mean something even where no context has them.
var facts = []string{
	"account", "cluster", "name", "namespace", "profile", "protected",
	"provider", "region", "role", "stale", "version",
}

// A Selector matches the contexts that satisfy all of its terms. The zero
// Selector matches every context.
type Selector struct {
	text  string
	terms []term
}

// String returns the selector as it was written.
func (s Selector) String() string { return s.text }

// Empty reports whether s has no terms.
func (s Selector) Empty() bool { return len(s.terms) == 0 }

// Uses reports whether a term of s is about key.
func (s Selector) Uses(key string) bool {
	return slices.ContainsFunc(s.terms, func(t term) bool { return t.key == key })
}

// Match reports whether c satisfies every term. Only the caller knows whether c
// is protected.
func (s Selector) Match(c *merge.Context, protected bool) bool {
	for _, t := range s.terms {
		if t.holds(lookUp(c, protected, t.key)) == t.negated {
			return false
		}
	}
	return true
}

// CheckKeys fails if a term names a key that no context has. That is most likely
// a slip, and in a negated term such as "!protcted" it would select everything.
func (s Selector) CheckKeys(contexts []merge.Context) error {
	return checkKeys(s.terms, contexts)
}

// CheckNegatedKeys is [Selector.CheckKeys] for the negated terms alone.
func (s Selector) CheckNegatedKeys(contexts []merge.Context) error {
	negated := slices.DeleteFunc(slices.Clone(s.terms), func(t term) bool { return !t.negated })
	return checkKeys(negated, contexts)
}

func checkKeys(terms []term, contexts []merge.Context) error {
	for _, t := range terms {
		hasKey := func(c merge.Context) bool { return lookUp(&c, false, t.key) != nil }
		if slices.Contains(facts, t.key) || slices.ContainsFunc(contexts, hasKey) {
			continue
		}
		err := fmt.Errorf("no context has a tag or fact %q", t.key)
		keys := Keys(contexts)
		if near := text.Nearest(t.key, keys); near != "" {
			return hint.With(err, "the nearest is %q", near)
		}
		return hint.With(err, "the keys are %s", text.List(keys, 20))
	}
	return nil
}

// Keys returns what a term can be about, sorted.
func Keys(contexts []merge.Context) []string {
	keys := map[string]bool{}
	for _, key := range facts {
		keys[key] = true
	}
	for _, c := range contexts {
		for key := range c.Facts {
			keys[key] = true
		}
		for key := range c.Tags {
			if slices.Contains(facts, key) {
				key = tagPrefix + key
			}
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// Values returns the values that key has among contexts, sorted.
func Values(contexts []merge.Context, key string) []string {
	if isYesOrNo(key) {
		return []string{"false", "true"}
	}
	values := map[string]bool{}
	for i := range contexts {
		for _, value := range lookUp(&contexts[i], false, key) {
			values[value] = true
		}
	}
	return slices.Sorted(maps.Keys(values))
}

// isYesOrNo reports whether every context has key, as "true" or "false".
func isYesOrNo(key string) bool { return key == "protected" || key == "stale" }

// lookUp returns the spellings of key's value in c, or nil if c has no such key.
func lookUp(c *merge.Context, protected bool, key string) []string {
	switch key {
	case "protected":
		return []string{strconv.FormatBool(protected)}
	case "stale":
		return []string{strconv.FormatBool(Stale(c))}
	case "name":
		return present(c.Name)
	case "namespace":
		return present(c.Namespace)
	case "provider":
		return present(c.Provider)
	case "account":
		return present(c.Facts["account"], c.Facts["accountName"])
	case "role":
		return present(c.Facts["role"], Role(c))
	}
	tag, isTag := strings.CutPrefix(key, tagPrefix)
	if value, ok := c.Facts[key]; ok && !isTag {
		return []string{value}
	}
	if value, ok := c.Tags[tag]; ok && !slices.Contains(facts, key) {
		return []string{value}
	}
	return nil
}

// present returns the values that are not empty, or nil.
func present(values ...string) []string {
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	if len(values) == 0 {
		return nil
	}
	return values
}
