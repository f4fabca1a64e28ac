package guard

import (
	"fmt"

	"kcm/internal/settings"
	"kcm/merge"
)

// A Coverage is one condition of the rules, and the contexts that it protects.
type Coverage struct {
	settings.Condition
	Contexts []merge.Context
}

// Coverage returns that of each condition.
func (g *Guard) Coverage() []Coverage {
	g.once.Do(g.survey)
	all := make([]Coverage, len(g.conditions))
	for i, condition := range g.conditions {
		alone := &Guard{conditions: []settings.Condition{condition}, contexts: g.contexts, former: g.former}
		alone.once.Do(alone.match)
		all[i].Condition = condition
		for _, c := range g.contexts {
			if alone.Protects(c) {
				all[i].Contexts = append(all[i].Contexts, c)
			}
		}
	}
	return all
}

// Because says why a coverage includes c.
func (g *Guard) Because(coverage Coverage, c merge.Context) string {
	if coverage.Holds(c) {
		return coverage.Text
	}
	for _, other := range coverage.Contexts {
		if SameCluster(c, other) && coverage.Holds(other) {
			return fmt.Sprintf("%s, as the cluster of %q", coverage.Text, other.Name)
		}
	}
	for _, was := range g.former {
		nameless := was
		nameless.Name = ""
		switch {
		case !SameCluster(c, was) || !coverage.Holds(was):
		case coverage.Holds(nameless):
			return fmt.Sprintf("%s, since it was synced as %q", coverage.Text, was.Name)
		default:
			return fmt.Sprintf("%s, since it was called %q", coverage.Text, was.Name)
		}
	}
	return coverage.Text
}
