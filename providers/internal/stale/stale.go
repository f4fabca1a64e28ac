// Package stale finds the contexts that a login no longer reaches.
package stale

import "kcm/merge"

// Unlisted returns a listing for each scope that holds contexts of a provider and
// that the login no longer lists. It marks those contexts stale.
func Unlisted(known []merge.Context, provider, reason string, listed func(scope string) bool) []merge.Listing {
	var listings []merge.Listing
	at := map[string]int{}
	for _, c := range known {
		if c.Provider != provider || listed(c.Scope) {
			continue
		}
		if _, ok := at[c.Scope]; !ok {
			at[c.Scope] = len(listings)
			listings = append(listings, merge.Listing{Provider: provider, Scope: c.Scope})
		}
		l := &listings[at[c.Scope]]
		l.Stale = append(l.Stale, merge.Stale{ID: c.ID, Identity: c.Identity, Reason: reason})
	}
	return listings
}
