package store_test

import (
	"strings"
	"testing"

	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

func fleet(t *testing.T) fixture {
	f := newFixture(t, single("a"))
	f.sync(batch("b", "c", "d"))
	return f
}

func TestALossIsNewOnceAndReportedUntilItIsMadeGood(t *testing.T) {
	f := fleet(t)
	f.write(single("new"))
	err := f.NewLoss()
	if err == nil || !strings.Contains(err.Error(), "4 of the 4 contexts") || !strings.Contains(hint.Of(err), `"kcm undo --keep-new"`) {
		t.Fatalf("got %v with the remedy %q", err, hint.Of(err))
	}
	must(t, f.NewLoss())
	must(t, f.Remember(t.Context()))
	must(t, f.NewLoss())

	f.add("later")
	if losses := f.Losses(); len(losses) != 1 || !strings.Contains(losses[0].Hint(), "--keep-new --to-revision 2") {
		t.Fatalf("after another change, got %v", losses)
	}
	f.undo(store.UndoOptions{KeepNew: true})
	if len(f.config().Contexts) != 6 {
		t.Fatalf("got\n%s", f.read())
	}
	f.update("rm", func(p *merge.Plan) error { return p.Remove("a", "b", "c", "d") })
	if losses := f.Losses(); len(losses) != 0 {
		t.Errorf("the user's own removal gave %v", losses)
	}
}

func TestOnlyAnotherToolsRemovalOfMostContextsIsALoss(t *testing.T) {
	outside := func(build func(*merge.Plan) error) func(fixture) {
		return func(f fixture) {
			result, err := f.Update(t.Context(), store.Options{DryRun: true}, build)
			must(t, err)
			f.write(string(result.Writes[0].New))
		}
	}
	removing := func(names ...string) func(*merge.Plan) error {
		return func(p *merge.Plan) error { return p.Remove(names...) }
	}
	for name, c := range map[string]struct {
		change func(fixture)
		want   int
	}{
		"emptied":        {func(f fixture) { f.write("") }, 1},
		"most":           {outside(removing("a", "b", "c")), 1},
		"half":           {outside(removing("a", "b")), 0},
		"by kcm":         {func(f fixture) { f.update("rm", removing("a", "b", "c")) }, 0},
		"users cut off":  {func(f fixture) { f.write(f.read()[:strings.Index(f.read(), "\nusers:")+1]) }, 1},
		"undone":         {func(f fixture) { f.write(""); f.undo(store.UndoOptions{}) }, 0},
		"other servers":  {func(f fixture) { f.write(strings.ReplaceAll(f.read(), ".invalid", ".test")) }, 1},
		"put back by cp": {func(f fixture) { old := f.read(); f.write(single("x")); f.use("x"); f.write(old) }, 0},
		"renamed": {outside(func(p *merge.Plan) error {
			must(t, p.Rename("a", "a2"))
			must(t, p.Rename("b", "b2"))
			return p.Rename("c", "c2")
		}), 0},
	} {
		f := fleet(t)
		c.change(f)
		if losses := f.Losses(); len(losses) != c.want {
			t.Errorf("%s: got %v", name, losses)
		}
	}
}
