package tui

import (
	"slices"
	"strings"

	"kcm/internal/index/selector"
)

// A condition is a part of the query that is more than text to look for: the terms
// of a selector, or "!word".
type condition func(*item) bool

// splitQuery splits at spaces, except within a term such as "env in (a, b)".
func splitQuery(s string) []string {
	var parts []string
	fields := strings.Fields(s)
	for i := 0; i < len(fields); i++ {
		end := i
		for {
			next := endOfSet(fields, end+1)
			if next < 0 {
				break
			}
			end = next
		}
		parts = append(parts, strings.Join(fields[i:end+1], " "))
		i = end
	}
	return parts
}

// endOfSet returns the field that closes an "in (" or "notin (" starting at from, or -1.
func endOfSet(fields []string, from int) int {
	rest := strings.TrimPrefix(strings.Join(fields[from:], " "), "not")
	if !strings.HasPrefix(rest, "in (") && !strings.HasPrefix(rest, "in(") {
		return -1
	}
	if n := slices.IndexFunc(fields[from:], func(field string) bool { return strings.Contains(field, ")") }); n >= 0 {
		return from + n
	}
	return len(fields) - 1
}

// newCondition returns nil if typed is plain text.
func newCondition(typed string, items []item) condition {
	ofContexts := len(items) > 0 && items[0].context != nil
	bare, negated := strings.CutPrefix(typed, "!")
	switch {
	case ofContexts && strings.ContainsAny(bare, "=<>,("):
		return termsCondition(typed, items)
	case ofContexts && (bare == protectedLabel || bare == staleLabel):
		labelled := parseCondition(bare)
		return func(it *item) bool { return (labelled(it) || strings.Contains(it.foldedName, bare)) != negated }
	case negated:
		word := fold(bare)
		return func(it *item) bool {
			return word == "" || !strings.Contains(it.foldedName, word) && !strings.Contains(it.foldedFacts, word)
		}
	}
	return nil
}

// termsCondition reads a selector that may still be being typed: an unfinished last
// term counts for nothing, and a last value that no context has is the start of one.
func termsCondition(typed string, items []item) condition {
	whole := parseCondition(typed)
	if holdsForAny(whole, items) {
		return whole
	}
	if begun := parseCondition(typed + "*"); holdsForAny(begun, items) && !strings.HasSuffix(typed, "!=") {
		return begun
	}
	// As text, "team=Data" finds the tag in any case, and "a=b" finds a context of that name.
	word := fold(typed)
	asText := func(it *item) bool {
		return strings.Contains(it.foldedName, word) || strings.Contains(it.foldedFacts, word)
	}
	switch {
	case holdsForAny(asText, items):
		return nil
	case whole != nil:
		return whole
	}
	if comma := strings.LastIndexByte(typed, ','); comma > 0 {
		return termsCondition(typed[:comma], items)
	}
	if strings.ContainsAny(typed[len(typed)-1:], "=<>.") || strings.Contains(typed, "(") {
		return func(*item) bool { return true }
	}
	return nil
}

// parseCondition returns nil if text is not a selector.
func parseCondition(text string) condition {
	s, err := selector.Parse(text)
	if err != nil {
		return nil
	}
	return func(it *item) bool { return s.Match(it.context, it.protected) }
}

func holdsForAny(c condition, items []item) bool {
	for i := 0; c != nil && i < len(items); i++ {
		if c(&items[i]) {
			return true
		}
	}
	return false
}
