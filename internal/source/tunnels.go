package source

import (
	"kcm/internal/cluster/tunnel"
	"kcm/internal/settings"
	"kcm/merge"
)

// HopRule returns a function that gives the hop which the context rules name, or "".
func HopRule(all *settings.Settings) func(merge.Context) string {
	return func(c merge.Context) string { return string(all.Contexts.For(c).Via) }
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
