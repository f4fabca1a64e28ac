// Package guard decides which clusters are protected, and how strictly. Nothing
// else applies the rules.
//
// A rule matches contexts, but protects their clusters: every context that leads to
// one of those is protected too. Where several rules apply, the strictest holds.
package guard

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/merge"
)

// A Guard is the rules of the settings, applied to one list of kubeconfigs.
type Guard struct {
	conditions []settings.Condition
	timeLimit  time.Duration
	view       index.View
	// broken is set if the rules or the contexts could not be read. All is then locked.
	broken bool

	once     sync.Once
	contexts []merge.Context
	names    formerNames
	records  syncedRecords
	// absent are the recorded contexts that view lacks.
	absent []merge.Context
	// matched holds the contexts that a rule matches, under each of their addresses.
	matched map[string][]match
}

type match struct {
	context merge.Context
	access  settings.Access
}

// New returns the guard of the contexts in view.
func New(all *settings.Settings, view index.View) *Guard {
	conditions, err := all.Protected.Conditions()
	return &Guard{conditions: conditions, timeLimit: all.Protected.TimeLimit, view: view, broken: err != nil}
}

// HasRules reports whether any context could be protected.
func (g *Guard) HasRules() bool { return g.broken || len(g.conditions) > 0 }

// Enforces reports whether any context could need an unlock.
func (g *Guard) Enforces() bool {
	return g.broken || slices.ContainsFunc(g.conditions, func(c settings.Condition) bool { return c.Access.NeedsUnlock() })
}

// Protects reports whether c leads to a protected cluster.
func (g *Guard) Protects(c merge.Context) bool { return g.Access(c) != "" }

// Access returns the level of c's cluster, or "" if it is not protected.
func (g *Guard) Access(c merge.Context) settings.Access {
	if !g.HasRules() {
		return ""
	}
	g.once.Do(g.survey)
	if g.broken {
		return settings.Locked
	}
	access := g.ownAccess(c)
	for _, address := range addresses(c) {
		for _, m := range g.matched[address] {
			if SameCluster(c, m.context) {
				access = access.Stricter(m.access)
			}
		}
	}
	return access
}

// TimeLimit returns how long a terminal may stay on c, or zero for no limit.
func (g *Guard) TimeLimit(c merge.Context) time.Duration {
	if !g.Protects(c) {
		return 0
	}
	return g.timeLimit
}

// NeedsGate reports whether a pin must send c's requests through the gate.
func (g *Guard) NeedsGate(c merge.Context) bool {
	return g.Access(c).NeedsUnlock() || g.TimeLimit(c) > 0
}

// Gated returns the contexts that need the gate, and a digest of their names and levels.
func (g *Guard) Gated() ([]merge.Context, string) {
	if !g.Enforces() && (g.timeLimit == 0 || !g.HasRules()) {
		return nil, ""
	}
	g.once.Do(g.survey)
	var gated []merge.Context
	var described []byte
	for _, c := range g.contexts {
		if g.NeedsGate(c) {
			gated = append(gated, c)
			described = fmt.Appendf(described, "%q %s\n", c.Name, g.Access(c))
		}
	}
	return gated, kubeconfig.Hash(described)
}

// survey finds the contexts that the rules match.
func (g *Guard) survey() {
	var err error
	if g.contexts, err = g.view.Contexts(); err != nil {
		g.broken = true
	}
	g.names, g.records = loadFormerNames(), listRecords()
	g.absent = g.records.absentFrom(g.contexts)
	g.matched = map[string][]match{}
	for _, c := range slices.Concat(g.contexts, g.absent) {
		access := g.ownAccess(c)
		if access == "" {
			continue
		}
		for _, address := range addresses(c) {
			g.matched[address] = append(g.matched[address], match{c, access})
		}
	}
}

// ownAccess returns the level of the rules that match c itself.
func (g *Guard) ownAccess(c merge.Context) settings.Access {
	var access settings.Access
	names := g.names.of(c)
	for _, condition := range g.conditions {
		if holds(condition, c, names) {
			access = access.Stricter(condition.Access)
		}
	}
	return access
}

// holds reports whether c meets a condition, under its own name or one of the others.
func holds(condition settings.Condition, c merge.Context, otherNames []string) bool {
	return condition.Holds(c) || slices.ContainsFunc(otherNames, func(name string) bool {
		c.Name = name
		return condition.Holds(c)
	})
}
