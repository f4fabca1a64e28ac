// Package providers defines the contract between kcm and a source of clusters.
// A provider reads; it never touches a kubeconfig, prints or prompts.
package providers

import (
	"context"
	"slices"
	"strings"
	"sync"

	"kcm/merge"
)

// A Provider discovers clusters.
type Provider interface {
	// Discover calls found once for each scope as its answer arrives, possibly
	// from several goroutines, and never after it has returned.
	//
	// A scope that fails is a listing with Err set, and does not stop the rest.
	// Discover itself fails only when it cannot tell which scopes there are. A
	// failure is never reported as an empty, complete listing. Every call to a
	// network or a program has a time limit and ends when ctx does.
	Discover(ctx context.Context, found func(merge.Listing)) error
}

// Collect runs p and returns its listings, ordered by scope.
func Collect(ctx context.Context, p Provider) ([]merge.Listing, error) {
	var (
		mu       sync.Mutex
		listings []merge.Listing
	)
	err := p.Discover(ctx, func(l merge.Listing) {
		mu.Lock()
		defer mu.Unlock()
		listings = append(listings, l)
	})
	slices.SortStableFunc(listings, func(a, b merge.Listing) int { return strings.Compare(a.Scope, b.Scope) })
	return listings, err
}
