package guard

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

// Suggest returns the arguments of "kcm protect" for what looks like production, and how
// many contexts they match. It answers once, and only to a user who has no rules.
func (g *Guard) Suggest() (arguments []string, count int) {
	marker := filepath.Join(xdg.State(), "protect-suggested")
	if _, err := os.Stat(marker); err == nil || g.HasRules() {
		return nil, 0
	}
	g.once.Do(g.survey)
	arguments, count = suggest(g.contexts)
	if count == 0 || xdg.SaveCache(marker, nil) != nil {
		return nil, 0
	}
	return arguments, count
}

// suggest prefers a tag, which also covers clusters that are named otherwise.
func suggest(contexts []merge.Context) (arguments []string, count int) {
	tags := map[string]int{}
	var named []string
	for _, c := range contexts {
		for key, value := range c.Tags {
			if slices.Contains(productionWords, strings.ToLower(value)) {
				tags[key+"="+pattern.Literal(value)]++
			}
		}
		if productionWord(c.Name) != "" {
			named = append(named, c.Name)
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		if tags[tag] > count {
			arguments, count = []string{"--tag", tag}, tags[tag]
		}
	}
	if count >= len(named) {
		return arguments, count
	}
	// A glob is offered only if it does not also catch "nonprod" or "product".
	glob := "*" + productionWord(named[0]) + "*"
	set, _ := settings.Compile(settings.Glob(glob)) // it is letters between stars
	for _, c := range contexts {
		if set.Match(c.Name) != slices.Contains(named, c.Name) {
			arguments = nil
			for _, name := range named {
				arguments = append(arguments, pattern.Literal(name))
			}
			return arguments, len(named)
		}
	}
	return []string{glob}, len(named)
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
