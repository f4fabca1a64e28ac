package settings

import (
	"fmt"
	"maps"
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

// A MatchKey is one list of globs in a [Match]. Its row is all that rules, the schema
// and the flags of "kcm protect" know of it.
type MatchKey struct {
	// Noun names one item, and the flag. With an "s" it is the key in the file.
	Noun string
	// About says what the globs are held against.
	About  string
	Globs  func(*Match) *[]Glob
	values func(merge.Context) []string
}

// MatchKeys has a row for each list in a [Match].
var MatchKeys = []MatchKey{
	{"name", "a context's name", func(m *Match) *[]Glob { return &m.Names }, func(c merge.Context) []string { return []string{c.Name} }},
	{"account", "an account's name or number", func(m *Match) *[]Glob { return &m.Accounts }, facts("account", "accountName")},
	{"role", "a role's name", func(m *Match) *[]Glob { return &m.Roles }, facts("role")},
}

func facts(keys ...string) func(merge.Context) []string {
	return func(c merge.Context) []string { return present(c.Facts, keys...) }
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

// A term is one glob of a [Match].
type term struct {
	// key is the list or the tag that it belongs to, and text describes it, as in `name "*prod*"`.
	key, text string
	set       pattern.Set
	values    func(merge.Context) []string
}

func (t term) holds(c merge.Context) bool { return t.set.Match(t.values(c)...) }

// terms fails for a glob that cannot be read.
func (m Match) terms() ([]term, error) {
	var all []term
	add := func(t term, glob Glob) (err error) {
		t.set, err = Compile(glob)
		all = append(all, t)
		return err
	}
	for _, key := range MatchKeys {
		for _, glob := range *key.Globs(&m) {
			if err := add(term{key: key.Noun, text: fmt.Sprintf("%s %q", key.Noun, glob), values: key.values}, glob); err != nil {
				return nil, err
			}
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(m.Tags)) {
		values := func(c merge.Context) []string { return present(c.Tags, tag) }
		if err := add(term{key: "tag " + tag, text: fmt.Sprintf("tag %q", tag+"="+string(m.Tags[tag])), values: values}, m.Tags[tag]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// meetsEachKey reports whether c meets a term of every key, as it does if there are none.
func meetsEachKey(terms []term, c merge.Context) bool {
	met := map[string]bool{}
	for _, t := range terms {
		met[t.key] = met[t.key] || t.holds(c)
	}
	return !slices.Contains(slices.Collect(maps.Values(met)), false)
}

// matchSchema returns the JSON schema of each key of a [Match].
func matchSchema() object {
	text := object{"type": "string"}
	keys := object{"tags": object{"type": "object", "additionalProperties": text, "description": "Cluster tags. Values are globs."}}
	for _, key := range MatchKeys {
		keys[key.Noun+"s"] = object{"type": "array", "items": text, "description": "Globs for " + key.About + "."}
	}
	return keys
}
