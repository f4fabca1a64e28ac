// Package guard decides which contexts are protected. Nothing else reads the rules.
package guard

import (
	"time"

	"kcm/internal/index"
	"kcm/internal/settings"
	"kcm/merge"
)

// A Guard is the rules of the settings, applied to one list of kubeconfigs.
type Guard struct {
	rules *settings.Protected
	view  index.View
}

// New returns the guard of the contexts in view.
func New(all *settings.Settings, view index.View) *Guard {
	return &Guard{rules: &all.Protected, view: view}
}

// HasRules reports whether any context could be protected.
func (g *Guard) HasRules() bool { return g.rules.Any() }

// Protects reports whether a switch to c needs the user's consent.
func (g *Guard) Protects(c merge.Context) bool { return g.rules.Match(c) }

// TimeLimit returns how long a terminal may stay on c, or zero for no limit.
func (g *Guard) TimeLimit(c merge.Context) time.Duration {
	if !g.Protects(c) {
		return 0
	}
	return g.rules.TimeLimit
}
