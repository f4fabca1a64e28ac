package settings

import (
	"slices"

	"kcm/internal/text/pattern"
	"kcm/merge"
)

// A Match chooses contexts by name, tag, account or role.
type Match struct {
	Names    []Glob          `yaml:"names,omitempty"`
	Tags     map[string]Glob `yaml:"tags,omitempty"`
	Accounts []Glob          `yaml:"accounts,omitempty"`
	Roles    []Glob          `yaml:"roles,omitempty"`
}

// A Matcher is a [Match] with its globs compiled. It has one condition for the
// names, one for the accounts, one for the roles, and one for each tag.
type Matcher []func(merge.Context) bool

// Compile fails for a glob that cannot be read.
func (m Match) Compile() (Matcher, error) {
	type condition struct {
		globs  []Glob
		values func(merge.Context) []string
	}
	conditions := []condition{
		{m.Names, func(c merge.Context) []string { return []string{c.Name} }},
		{m.Accounts, func(c merge.Context) []string { return present(c.Facts, "account", "accountName") }},
		{m.Roles, func(c merge.Context) []string { return present(c.Facts, "role") }},
	}
	for key, glob := range m.Tags {
		values := func(c merge.Context) []string { return present(c.Tags, key) }
		conditions = append(conditions, condition{[]Glob{glob}, values})
	}
	var matcher Matcher
	for _, each := range conditions {
		if len(each.globs) == 0 {
			continue
		}
		set, err := Compile(each.globs...)
		if err != nil {
			return nil, err
		}
		matcher = append(matcher, matching(set, each.values))
	}
	return matcher, nil
}

func matching(set pattern.Set, values func(merge.Context) []string) func(merge.Context) bool {
	return func(c merge.Context) bool { return set.Match(values(c)...) }
}

// present returns the values of those keys that pairs has.
func present(pairs map[string]string, keys ...string) []string {
	var values []string
	for _, key := range keys {
		if value, ok := pairs[key]; ok {
			values = append(values, value)
		}
	}
	return values
}

// Any reports whether c meets at least one condition.
func (m Matcher) Any(c merge.Context) bool {
	return slices.ContainsFunc(m, func(meets func(merge.Context) bool) bool { return meets(c) })
}

// All reports whether c meets every condition, as it does if there are none.
func (m Matcher) All(c merge.Context) bool {
	return !slices.ContainsFunc(m, func(meets func(merge.Context) bool) bool { return !meets(c) })
}
