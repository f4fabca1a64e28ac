package merge_test

import (
	"errors"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/merge"
)

func pruning(clusters ...merge.Cluster) merge.Batch {
	b := listed(clusters...)
	b.Prune = true
	return b
}

func TestPruneRemovesOnlyWhatIsSurelyGone(t *testing.T) {
	for name, c := range map[string]struct {
		listing func(*merge.Listing)
		edit    func(*api.Config)
		want    string
	}{
		"absent":          {want: "removed a, "},
		"listing failed":  {listing: func(l *merge.Listing) { l.Err = errors.New("denied") }},
		"listing partial": {listing: func(l *merge.Listing) { l.Complete = false }},
		"another scope":   {listing: func(l *merge.Listing) { l.Scope = "west" }},
		"another source":  {listing: func(l *merge.Listing) { l.Provider = "other" }},
		"filtered out":    {listing: func(l *merge.Listing) { l.Present = []string{"id/a"} }},
		"not ready":       {listing: func(l *merge.Listing) { l.Skipped = []merge.Skip{{ID: "id/a", Reason: "creating"}} }},
		"describe denied": {listing: func(l *merge.Listing) { l.Skipped = []merge.Skip{{ID: "id/a", Err: errors.New("denied")}} }},
		"one without ID":  {listing: func(l *merge.Listing) { l.Skipped = []merge.Skip{{Err: errors.New("unreadable")}} }},
		"mark removed":    {edit: func(c *api.Config) { clear(c.Contexts["a"].Extensions) }},
		"server edited":   {edit: func(c *api.Config) { c.Clusters["a"].Server = server("tunnel") }, want: "gone a, "},
		"command edited":  {edit: func(c *api.Config) { c.AuthInfos["a"].Exec.Command = "mine" }, want: "gone a, "},
		"variable edited": {edit: func(c *api.Config) { c.AuthInfos["a"].Exec.Env[0].Value = "mine" }, want: "gone a, "},
		"repointed":       {edit: func(c *api.Config) { c.Contexts["a"].Cluster = "x" }, want: "gone a, "},
		"namespace set":   {edit: func(c *api.Config) { c.Contexts["a"].Namespace = "shop" }, want: "removed a, "},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, single("x"))
			w.sync(listed(found("a"), found("b")))
			b := pruning(found("b"))
			if c.listing != nil {
				c.listing(&b.Listings[0])
			}
			if c.edit != nil {
				w.edit(c.edit)
			}
			wantChanges(t, w.sync(b), c.want+"unchanged b")
			want, config := []string{"a", "b", "x"}, w.config()
			if c.want == "removed a, " {
				want = want[1:]
			}
			if w.wantContexts(want...); !slices.Equal(keys(config.Clusters), want) || !slices.Equal(keys(config.AuthInfos), want) {
				t.Errorf("clusters %q and users %q, want %q", keys(config.Clusters), keys(config.AuthInfos), want)
			}
		})
	}
}

func TestWithoutPruneWhatIsGoneIsOnlyReported(t *testing.T) {
	w := newWorld(t, single("x"))
	w.sync(listed(found("a")))
	wantChanges(t, w.sync(listed()), "gone a")
	w.wantNoWrite()
}

func TestPruneSparesWhatWasWrittenDuringDiscovery(t *testing.T) {
	rebuilt := found("a")
	rebuilt.Cluster.Server = server("rebuilt")
	for name, earlier := range map[string]merge.Batch{"added": listed(), "updated": listed(found("a"))} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, single("x"))
			w.sync(earlier)
			before := w.files
			w.sync(listed(rebuilt))
			wantChanges(t, w.apply(func(p *merge.Plan) error { return p.Sync(before, pruning()) }), "")
			w.wantContexts("a", "x")
		})
	}
}

func TestPruneKeepsEntriesThatAnotherContextNeeds(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a")))
	w.edit(func(c *api.Config) { c.Contexts["mine"] = &api.Context{Cluster: "a", AuthInfo: "a"} })
	wantChanges(t, w.sync(pruning()), "removed a")
	w.wantRoute("mine", server("a"), "")
}

func TestPruneClearsTheCurrentContext(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a")))
	wantChanges(t, w.sync(pruning(found("b"))), "removed a, added b")
	if current := w.config().CurrentContext; current != "" {
		t.Errorf("the current context moved to %q", current)
	}
}

func TestAnEmptyListingCannotRemoveManyUnlessForced(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a"), found("b"), found("c"), found("d")))
	b := pruning()
	wantChanges(t, w.sync(b), "gone a, gone b, gone c, gone d")
	w.wantNoWrite()
	b.Force = true
	w.sync(b)
	w.wantContexts()
}

func TestTheLimitOnLossesHoldsForEachScope(t *testing.T) {
	withWest := func(b merge.Batch, clusters ...merge.Cluster) merge.Batch {
		b.Listings = append(b.Listings, merge.Listing{Provider: "cloud", Scope: "west", Clusters: clusters, Complete: true})
		return b
	}
	w := newWorld(t, "")
	w.sync(withWest(listed(found("a"), found("b"), found("c"), found("d")), found("y"), found("z")))
	b := withWest(pruning(), found("z"))
	wantChanges(t, w.sync(b), "gone a, gone b, gone c, gone d, removed y, unchanged z")
	b.Force = true
	w.sync(b)
	w.wantContexts("z")

	// Scopes that are small alone still count together when all of them are empty.
	w.sync(withWest(listed(found("a"), found("b")), found("y"), found("z")))
	wantChanges(t, w.sync(withWest(pruning())), "gone a, gone b, gone y, gone z")
}

func TestTheSurvivorOfAPruneDoesNotBecomeCurrent(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a")))
	w.sync(listed(found("a"), found("b")))
	for range 2 {
		w.sync(pruning(found("b")))
		if current := w.config().CurrentContext; current != "" {
			t.Fatalf("the current context moved to %q", current)
		}
	}
}

func TestAClusterOfTwoSourcesStaysUntilBothLoseIt(t *testing.T) {
	other := func(b merge.Batch) merge.Batch {
		b.Listings[0].Provider = "other"
		return b
	}
	w := newWorld(t, single("x"))
	w.sync(listed(found("a")), other(listed(found("a"))))
	wantChanges(t, w.sync(pruning()), "gone a")
	w.wantContexts("a", "x")
	wantChanges(t, w.sync(other(pruning())), "removed a")
	if w.text() != single("x") {
		t.Errorf("got\n%s", w.text())
	}
}

func TestAClusterThatThisRunFoundElsewhereIsNotPruned(t *testing.T) {
	w := newWorld(t, single("x"))
	w.sync(listed(found("a")))
	w.apply(func(p *merge.Plan) error { return p.Rename("a", "mine") })
	w.apply(func(p *merge.Plan) error { return p.Use("mine") })
	// A cluster moves from one Terraform state or folder to another.
	b := pruning()
	b.Listings = append(b.Listings, merge.Listing{Provider: "cloud", Scope: "west", Clusters: []merge.Cluster{found("a")}, Complete: true})
	wantChanges(t, w.sync(b), "unchanged mine")
	if w.wantContexts("mine", "x"); w.config().CurrentContext != "mine" {
		t.Errorf("got\n%s", w.text())
	}
	w.sync(b)
	w.wantNoWrite()
	b.Listings[1].Clusters = nil
	wantChanges(t, w.sync(b), "removed mine")
}

func TestAnUnrelatedWriteDuringDiscoverySparesNothing(t *testing.T) {
	w := newWorld(t, single("x"))
	w.sync(listed(found("a")))
	before := w.files
	w.apply(func(p *merge.Plan) error { return p.SetNamespace("x", "shop") })
	wantChanges(t, w.apply(func(p *merge.Plan) error { return p.Sync(before, pruning()) }), "removed a")
}
