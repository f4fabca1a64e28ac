package store_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"pgregory.net/rapid"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/merge"
	"kcm/merge/store"
)

func TestASwitchThroughTheIndexWritesWhatThePlanWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, string(kubeconfigtest.File().Draw(t, "file")))
		names, _ := f.names()
		if len(names) == 0 {
			return
		}
		// Each switch after the first works from the index that the last one left.
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 3, 3).Draw(t, "switches") {
			want := f.read()
			planned, err := f.Update(context.Background(), store.Options{DryRun: true}, func(p *merge.Plan) error { return p.Use(name) })
			must(t, err)
			for _, w := range planned.Writes {
				want = string(w.New)
			}
			f.use(name)
			f.want(want)
			if _, current := f.names(); current != name || f.config().CurrentContext != name {
				t.Fatalf("the index says %q and clientcmd %q, want %q", current, f.config().CurrentContext, name)
			}
		}
		f.wantRevisions()
	})
}

// A session drives a store at random, and keeps its own list of the states that
// must still be in the history, oldest first.
type session struct {
	fixture
	states []string
}

func (s *session) now() string {
	data, _ := os.ReadFile(s.path) // a missing file counts as empty
	return string(data)
}

func alike(a, b string) bool { return a == b || kubeconfig.OnlySwitched([]byte(a), []byte(b)) }

// change runs a step of kcm's, which has seen both states if it wrote.
func (s *session) change(step func()) {
	before := s.now()
	if step(); s.now() != before {
		s.saw(before)
		s.saw(s.now())
	}
}

func (s *session) saw(state string) {
	if len(s.states) == 0 || !alike(s.states[len(s.states)-1], state) {
		s.states = append(s.states, state)
	}
}

func (s *session) step(t *rapid.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c"})
	config, unreadable := clientcmd.Load([]byte(s.now()))
	switch action := rapid.SampledFrom([]string{"sync", "import", "rm", "outside", "undo", "undo to", "keep new"}).Draw(t, "action"); {
	case action == "outside":
		text := rapid.SampledFrom([]string{single("x"), single("a"), s.now() + "# note\n", "", "users: [\n", "deleted"}).Draw(t, "text")
		if s.write(text); text == "deleted" {
			must(t, os.Remove(s.path))
		}
	case action == "undo" || action == "undo to" || action == "keep new":
		s.undoSome(t, action)
	case unreadable != nil:
	case action == "sync":
		s.change(func() { s.sync(batch(append(rapid.SliceOfDistinct(names, rapid.ID).Draw(t, "clusters"), "always")...)) })
	case action == "import":
		s.change(func() { s.add("imported-" + names.Draw(t, "name")) })
	case len(config.Contexts) > 0:
		name := rapid.SampledFrom(slices.Sorted(maps.Keys(config.Contexts))).Draw(t, "context")
		s.change(func() { s.update("rm", func(p *merge.Plan) error { return p.Remove(name) }) })
	}
}

func (s *session) undoSome(t *rapid.T, action string) {
	revisions := s.history()
	if len(revisions) < 2 {
		return
	}
	o, target := store.UndoOptions{KeepNew: action == "keep new"}, revisions[len(revisions)-2]
	if action == "undo to" {
		target = rapid.SampledFrom(revisions).Draw(t, "revision")
		o.ToRevision = target.Number
	}
	want := s.content(target)
	if _, err := clientcmd.Load([]byte(want)); err != nil && o.KeepNew {
		return
	}
	s.change(func() { s.undo(o) })
	if !o.KeepNew && !alike(s.now(), want) {
		t.Fatalf("undo gave\n%s\nwant\n%s", s.now(), want)
	}
}

func (s *session) content(r store.Revision) string {
	_, w, err := s.Revision(r.Number)
	must(s.t, err)
	return string(w.New)
}

func TestEveryStateWithinTheLimitCanBeBroughtBack(t *testing.T) {
	testenv.Long(t, "makes hundreds of revisions")
	rapid.Check(t, func(t *rapid.T) {
		s := &session{fixture: newFixture(t, single("x"))}
		s.HistoryLimit = rapid.SampledFrom([]int{2, 50}).Draw(t, "limit")
		for range rapid.IntRange(3, 10).Draw(t, "steps") {
			s.step(t)
		}
		// An undo moves a revision instead of adding one, so more may be kept, never less.
		wanted := s.states[max(len(s.states)-1-s.HistoryLimit, 0):]
		s.HistoryLimit = 1000
		for _, state := range wanted {
			revisions := s.history()
			at := slices.IndexFunc(revisions, func(r store.Revision) bool { return alike(s.content(r), state) })
			if at < 0 {
				t.Fatalf("the history %+v lacks\n%s", revisions, state)
			}
			if s.undo(store.UndoOptions{ToRevision: revisions[at].Number}); !alike(s.now(), state) {
				t.Fatalf("undo gave\n%s\nwant\n%s", s.now(), state)
			}
		}
	})
}
