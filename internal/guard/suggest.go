package guard

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"kcm/internal/guard/policy"
	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/internal/text"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

// Suggest returns a rule for what looks like production, and how many contexts it
// matches. It answers once, and only to a user who has no rules.
func (g *Guard) Suggest() (rule settings.Rule, count int) {
	marker := filepath.Join(xdg.State(), "protect-suggested")
	if _, err := os.Stat(marker); err == nil || g.HasRules() {
		return rule, 0
	}
	g.once.Do(g.survey)
	if rule, count = suggest(g.contexts); count == 0 || xdg.SaveCache(marker, nil) != nil {
		return rule, 0
	}
	return rule, count
}

// ProductionRules returns the rules that together match all that looks like production.
func ProductionRules(contexts []merge.Context) (rules []settings.Rule) {
	for {
		rule, _ := suggest(contexts)
		conditions, _ := rule.Conditions() // its globs are literal, or letters between stars
		rest := slices.DeleteFunc(slices.Clone(contexts), func(c merge.Context) bool {
			return slices.ContainsFunc(conditions, func(condition settings.Condition) bool { return condition.Holds(c) })
		})
		if len(rest) == len(contexts) {
			return rules
		}
		rules, contexts = append(rules, rule), rest
	}
}

// ProtectCommand returns the command that saves a suggested rule.
func ProtectCommand(rule settings.Rule) string {
	words := []string{"kcm", "protect"}
	for key, value := range rule.Tags {
		words = append(words, "--tag", key+"="+string(value))
	}
	for _, name := range rule.Names {
		words = append(words, string(name))
	}
	return text.Line(append(words, "--access", string(rule.Access)))
}

// suggest prefers a tag, which also covers clusters that are named otherwise.
func suggest(contexts []merge.Context) (rule settings.Rule, count int) {
	type tag struct{ key, value string }
	tags := map[tag]int{}
	var named []string
	for _, c := range contexts {
		for key, value := range c.Tags {
			if slices.Contains(productionWords, strings.ToLower(value)) {
				tags[tag{key, value}]++
			}
		}
		if productionWord(c.Name) != "" {
			named = append(named, c.Name)
		}
	}
	rule.Access = policy.Approve
	inOrder := func(a, b tag) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.value, b.value)) }
	for _, t := range slices.SortedFunc(maps.Keys(tags), inOrder) {
		if tags[t] > count {
			rule.Tags, count = map[string]settings.Glob{t.key: settings.Glob(t.value)}, tags[t]
		}
	}
	if count >= len(named) {
		return rule, count
	}
	// A glob is offered only if it does not also catch "nonprod" or "product".
	rule.Tags, rule.Names = nil, []settings.Glob{settings.Glob("*" + productionWord(named[0]) + "*")}
	set, _ := settings.Compile(rule.Names...) // it is letters between stars
	if slices.ContainsFunc(contexts, func(c merge.Context) bool { return set.Match(c.Name) != slices.Contains(named, c.Name) }) {
		rule.Names = nil
		for _, name := range named {
			rule.Names = append(rule.Names, settings.Glob(pattern.Literal(name)))
		}
	}
	return rule, len(named)
}

var productionWords = []string{"prod", "production", "prd"}

// productionWord returns how a name says production, at its shortest, or "".
func productionWord(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	for i, word := range words {
		denied := i > 0 && slices.Contains([]string{"non", "pre"}, strings.ToLower(words[i-1]))
		if slices.Contains(productionWords, strings.ToLower(word)) && !denied {
			return word[:min(len(word), len("prod"))]
		}
	}
	return ""
}

// Overlooked returns those of some contexts that are named like production, and that no rule protects.
func (g *Guard) Overlooked(contexts []merge.Context) []merge.Context {
	return slices.DeleteFunc(slices.Clone(contexts), func(c merge.Context) bool {
		return !g.HasRules() || productionWord(c.Name) == "" || g.Protects(c)
	})
}
