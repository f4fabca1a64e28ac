// Package guard finds which clusters the rules protect, and at which level. Package
// policy decides what follows from that.
//
// A rule matches contexts, but protects their clusters: every context that leads to
// one of those is protected too. Where several rules apply, the strictest holds.
package guard

import (
	"slices"
	"sync"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/index"
	"kcm/internal/settings"
	"kcm/merge"
)

// A Guard is the rules of the settings, applied to some kubeconfigs. Only
// [Guard.Remember] and [Guard.Forget] write anything.
type Guard struct {
	rules      settings.Protected
	conditions []settings.Condition
	views      []index.View
	// broken is set if the rules or the contexts could not be read. All is then locked.
	broken bool

	once     sync.Once
	contexts []merge.Context
	memory   memory
	// former are the remembered contexts that the views lack.
	former []merge.Context
	// matched holds the contexts that a rule matches, under each of their addresses.
	matched map[string][]match
}

type match struct {
	context merge.Context
	level   policy.Level
}

// New returns the guard of the contexts in some views.
func New(all *settings.Settings, views ...index.View) *Guard {
	conditions, err := all.Protected.Conditions()
	return &Guard{rules: all.Protected, conditions: conditions, views: views, broken: err != nil}
}

// HasRules reports whether any context could be protected.
func (g *Guard) HasRules() bool { return g.broken || len(g.conditions) > 0 }

// Guards reports whether any context could have a level that stops something.
func (g *Guard) Guards() bool {
	return g.broken || slices.ContainsFunc(g.conditions, func(c settings.Condition) bool { return c.Level.Guards() })
}

// Protects reports whether c leads to a protected cluster.
func (g *Guard) Protects(c merge.Context) bool { return g.Level(c) != "" }

// Level returns that of c's cluster, or "" if it is not protected.
func (g *Guard) Level(c merge.Context) policy.Level {
	if !g.HasRules() {
		return ""
	}
	g.once.Do(g.survey)
	if g.broken {
		return policy.Locked
	}
	level := g.ownLevel(c)
	for _, address := range addresses(c) {
		for _, m := range g.matched[address] {
			if SameCluster(c, m.context) {
				level = level.Stricter(m.level)
			}
		}
	}
	return level
}

// Levels returns the level of each protected cluster, by its [ClusterKey], or nil if that cannot be told.
func (g *Guard) Levels() map[string]policy.Level {
	if g.once.Do(g.survey); g.broken {
		return nil
	}
	levels := map[string]policy.Level{}
	for _, c := range slices.Concat(g.contexts, g.former) {
		key := ClusterKey(c)
		levels[key] = levels[key].Stricter(g.Level(c))
	}
	return levels
}

// Situation returns what a decision about a caller in c depends on.
func (g *Guard) Situation(caller policy.Caller, c merge.Context) policy.Situation {
	s := policy.Situation{Caller: caller, Context: c.Name, Level: g.Level(c), Now: time.Now(), RequirePerson: g.rules.RequirePerson}
	if s.Level.Guards() {
		s.Unlocks = unlock.Of(ClusterKey(c), caller.Terminals)
	}
	return s
}

// TimeLimit returns how long a terminal may stay on c, or zero for no limit.
func (g *Guard) TimeLimit(c merge.Context) time.Duration {
	if g.rules.TimeLimit == 0 || !g.Protects(c) {
		return 0
	}
	return g.rules.TimeLimit
}

// UsesGate reports whether any context could need the gate.
func (g *Guard) UsesGate() bool { return g.Guards() || g.HasRules() && g.rules.TimeLimit > 0 }

// NeedsGate reports whether a pin must send c's requests through the gate.
func (g *Guard) NeedsGate(c merge.Context) bool { return g.Level(c).Guards() || g.TimeLimit(c) > 0 }

// Contexts returns those of the views.
func (g *Guard) Contexts() []merge.Context {
	g.once.Do(g.survey)
	return g.contexts
}

// survey finds the contexts that the rules match.
func (g *Guard) survey() {
	for _, view := range g.views {
		contexts, err := view.Contexts()
		g.contexts, g.broken = append(g.contexts, contexts...), g.broken || err != nil
	}
	g.memory = loadMemory()
	g.former = g.memory.lackedBy(g.contexts)
	g.match()
}

func (g *Guard) match() {
	g.matched = map[string][]match{}
	for _, c := range slices.Concat(g.contexts, g.former) {
		if level := g.ownLevel(c); level != "" {
			for _, address := range addresses(c) {
				g.matched[address] = append(g.matched[address], match{c, level})
			}
		}
	}
}

// ownLevel returns the level of the rules that match c itself.
func (g *Guard) ownLevel(c merge.Context) (level policy.Level) {
	for _, condition := range g.conditions {
		if condition.Holds(c) {
			level = level.Stricter(condition.Level)
		}
	}
	return level
}
