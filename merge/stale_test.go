package merge_test

import (
	"testing"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

func TestAStaleContextIsMarkedUntilItIsListedAgain(t *testing.T) {
	lost := merge.Batch{Prune: true, Listings: []merge.Listing{{Provider: "any", Stale: []merge.Stale{{ID: "id/a"}, {ID: "id/b", Identity: "other"}}}}}
	filtered := listed(found("b"))
	filtered.Listings[0].Present = []string{"id/a"}
	w := newWorld(t, "")
	check := func(stale bool, changes string, batches ...merge.Batch) {
		t.Helper()
		wantChanges(t, w.sync(batches...), changes)
		w.wantContexts("a", "b")
		if facts := kubeconfig.ReadMark(w.config().Contexts["a"].Extensions).Facts; facts["stale"] == "true" != stale {
			t.Fatalf("the facts are %v", facts)
		}
	}
	check(false, "added a, added b", listed(found("a"), found("b")))
	check(true, "updated a", lost)
	check(true, "", lost)
	w.wantNoWrite()
	check(false, "updated a, unchanged b", listed(found("a"), found("b")))
	check(false, "unchanged a, unchanged b", lost, listed(found("a"), found("b")))
	check(true, "updated a", lost)
	check(false, "unchanged b, updated a", filtered)
}
