package selector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
)

// A term is one condition on one key. With neither globs nor an order, it asks
// only that the key be there.
type term struct {
	key     string
	negated bool

	globs pattern.Set
	// versions are those of the globs that are versions, so that "1.30" matches "1.30.4".
	versions []version

	// order is "<", "<=", ">" or ">=", and bound is what it compares with.
	order string
	bound version
}

// holds reports whether any spelling of a value satisfies t, before negation.
func (t term) holds(values []string) bool {
	if t.globs == nil && t.order == "" {
		return values != nil
	}
	return t.globs.Match(values...) || slices.ContainsFunc(values, t.holdsAsVersion)
}

func (t term) holdsAsVersion(value string) bool {
	if t.order == "" && len(t.versions) == 0 {
		return false
	}
	v, _ := parseVersion(value)
	if v == nil {
		return false
	}
	switch t.order {
	case "<":
		return v.compare(t.bound) < 0
	case "<=":
		return v.compare(t.bound) <= 0
	case ">":
		return v.compare(t.bound) > 0
	case ">=":
		return v.compare(t.bound) >= 0
	}
	return slices.ContainsFunc(t.versions, func(want version) bool { return v.compare(want) == 0 })
}

// Parse reads terms that commas separate. It refuses an empty selector, which
// would choose everything.
func Parse(text string) (Selector, error) {
	s := Selector{text: text}
	for _, part := range splitAtCommas(text) {
		t, err := parseTerm(strings.TrimSpace(part))
		if err != nil {
			return Selector{}, hint.With(fmt.Errorf("cannot read the selector %q: %w", text, err),
				"join terms with commas, as in 'env=prod,region!=eu-*,version<1.30,team in (a,b),!protected'")
		}
		s.terms = append(s.terms, t)
	}
	return s, nil
}

// splitAtCommas leaves alone the commas of "in (a,b)", of "{a,b}" and after a backslash.
func splitAtCommas(text string) []string {
	var parts []string
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '(', '{', '[':
			depth++
		case ')', '}', ']':
			depth--
		case ',':
			if depth <= 0 {
				parts, start = append(parts, text[start:i]), i+1
			}
		}
	}
	return append(parts, text[start:])
}

// setTerm is compiled on first use, because kcm starts at every kubectl call.
var setTerm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([^=<>!()]+?)\s+(in|notin)\s*\((.*)\)$`)
})

func parseTerm(text string) (term, error) {
	if text == "" {
		return term{}, errors.New("a term is empty")
	}
	if m := setTerm().FindStringSubmatch(text); m != nil {
		if strings.TrimSpace(m[3]) == "" {
			return term{}, fmt.Errorf("%q lists no value", text)
		}
		return oneOf(m[1], m[2] == "notin", splitAtCommas(m[3]))
	}
	bare, negated := strings.CutPrefix(text, "!")
	at := strings.IndexAny(bare, "!=<>")
	if at < 0 {
		return hasKey(strings.TrimSpace(bare), negated)
	}
	if negated {
		return term{}, fmt.Errorf("%q has both ! and a value; write KEY!=VALUE", text)
	}
	key, rest := strings.TrimSpace(text[:at]), text[at:]
	value := strings.TrimLeft(rest, "!=<>")
	switch operator := strings.TrimSuffix(rest, value); operator {
	case "=", "==", "!=":
		return oneOf(key, operator == "!=", []string{value})
	case "<", "<=", ">", ">=":
		return ordered(key, operator, strings.TrimSpace(value))
	default:
		return term{}, fmt.Errorf("%q is not an operator", operator)
	}
}

func checkKey(key string) error {
	switch {
	case key == "" || key == tagPrefix:
		return errors.New("a term has no key")
	case strings.ContainsAny(key, "(){}[]*?"):
		return fmt.Errorf("%q is not a key", key)
	}
	return nil
}

func hasKey(key string, negated bool) (term, error) {
	if isYesOrNo(key) {
		return oneOf(key, negated, []string{"true"})
	}
	return term{key: key, negated: negated}, checkKey(key)
}

func oneOf(key string, negated bool, values []string) (term, error) {
	t := term{key: key, negated: negated}
	for _, value := range values {
		value = strings.TrimSpace(value)
		switch {
		case value == "":
			// "env!=$UNSET" would choose everything.
			return t, fmt.Errorf("a value of %q is empty", key)
		case strings.Contains(value, " ") && strings.ContainsAny(value, "!=<>"):
			return t, fmt.Errorf("a comma is missing in %q", value)
		case isYesOrNo(key) && value != "true" && value != "false":
			return t, fmt.Errorf("%s is true or false, not %q", key, value)
		}
		glob, err := pattern.Compile(value)
		if err != nil {
			return t, err
		}
		t.globs = append(t.globs, glob...)
		if v, whole := parseVersion(value); whole && key == "version" {
			t.versions = append(t.versions, v)
		}
	}
	return t, checkKey(key)
}

func ordered(key, order, value string) (term, error) {
	bound, whole := parseVersion(value)
	if !whole {
		return term{}, fmt.Errorf("%s needs a version or a number, such as 1.30, and not %q", order, value)
	}
	return term{key: key, order: order, bound: bound}, checkKey(key)
}

// A version is numbers that dots separate.
type version []int

// parseVersion reads the version at the start of text, such as "v1.30.4-gke.100".
// It returns nil if there is none. whole says that nothing follows it.
func parseVersion(text string) (v version, whole bool) {
	text = strings.TrimPrefix(text, "v")
	suffix := strings.TrimLeft(text, "0123456789.")
	for digits := range strings.SplitSeq(strings.TrimSuffix(text, suffix), ".") {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return v, false
		}
		v = append(v, n)
	}
	return v, suffix == ""
}

// compare looks at only as many numbers as bound has: 1.30.4 is neither above
// nor below 1.30.
func (v version) compare(bound version) int {
	padded := make(version, len(bound))
	copy(padded, v)
	return slices.Compare(padded, bound)
}
