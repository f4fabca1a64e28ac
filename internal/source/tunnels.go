package source

import (
	"fmt"

	"kcm/internal/cluster/tunnel"
	"kcm/internal/settings"
	"kcm/merge"
)

// HopRule returns a function that gives the hop which the context rules name, or "".
func HopRule(all *settings.Settings) func(merge.Context) string {
	return func(c merge.Context) string { return string(all.Contexts.For(c).Via) }
}

// HopOrigin says what makes a sync give c a tunnel, or returns "".
func HopOrigin(all *settings.Settings, c merge.Context) string {
	isHop := func(via string) bool { return via != "" && via != tunnel.None }
	for _, origin := range Origins(all, []merge.Context{c}) {
		if via := all.Sources[origin.Source].Via; isHop(via) {
			return fmt.Sprintf(`"via" in source %q`, origin.Source)
		} else if via == tunnel.None {
			return ""
		}
	}
	switch rule := HopRule(all)(c); {
	case c.ID == "" || rule == tunnel.None:
	case isHop(rule):
		return `"via" in a rule under "contexts"`
	case isHop(c.Facts[tunnel.Fact]):
		return "its provider"
	}
	return ""
}

// tunnelPolicy covers the contexts of the clusters that the jobs found.
func (s *Sync) tunnelPolicy() tunnel.Policy {
	type key struct{ id, identity string }
	hops := map[key]string{}
	for _, j := range s.Jobs {
		for _, l := range j.Listings {
			for _, c := range l.Clusters {
				if found := (key{c.ID, c.Identity}); hops[found] == "" {
					hops[found] = j.Via
				}
			}
		}
	}
	return tunnel.Policy{Command: s.command, Rule: s.hopRule, Covers: func(c merge.Context) (string, bool) {
		via, found := hops[key{c.ID, c.Identity}]
		return via, found && c.ID != ""
	}}
}
