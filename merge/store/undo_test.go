package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kcm/merge"
	"kcm/merge/store"
)

func renaming(pairs ...string) func(*merge.Plan) error {
	return func(p *merge.Plan) error {
		var err error
		for pair := range slices.Chunk(pairs, 2) {
			err = errors.Join(err, p.Rename(pair[0], pair[1]))
		}
		return err
	}
}

func TestUndoFollowsARename(t *testing.T) {
	for name, renames := range map[string][]string{
		"to a free name":     {"dev", "dev2"},
		"to another's name":  {"prod", "old", "dev", "prod"},
		"swapped with prod":  {"prod", "x", "dev", "prod", "x", "dev"},
		"in the second file": {"dev", "dev2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, single("prod"))
			if name == "in the second file" {
				f.Store = store.New(f.path, newFixture(t, single("dev")).path)
			}
			f.add("dev")
			f.update("rename", renaming(renames...))
			f.use(renames[slices.Index(renames, "dev")+1])
			if result := f.undo(store.UndoOptions{}); result.Current != "dev" {
				t.Errorf("%q is current after %+v", result.Current, result.Changes)
			}
		})
	}
}

func TestUndoReportsARenameAsOneAndShowsInTheHistory(t *testing.T) {
	f := newFixture(t, single("dev"))
	f.update("rename", renaming("dev", "dev2"))
	want := []merge.Change{{Action: merge.Renamed, Context: "dev", Was: "dev2"}}
	if changes := f.undo(store.UndoOptions{}).Changes; !slices.Equal(changes, want) {
		t.Errorf("reported %+v", changes)
	}
	if history := f.history(); history[0].Restored != 0 || history[1].Restored != 1 {
		t.Errorf("the history is %+v", history)
	}
}

func TestUndoPicksTheChangeThatHappenedLast(t *testing.T) {
	start := func(t *testing.T) (first, second, both fixture) {
		first, second = newFixture(t, single("a")), newFixture(t, single("b"))
		both = fixture{store.New(first.path, second.path), t, first.path}
		both.update("rename", renaming("a", "a2", "b", "b2"))
		return first, second, both
	}
	t.Run("a copy that brings an old time", func(t *testing.T) {
		first, second, both := start(t)
		kept, added := second.read(), both.add("c")
		second.write(single("old"))
		must(t, os.Chtimes(second.path, time.Time{}, time.Now().Add(-time.Hour)))
		both.undo(store.UndoOptions{})
		first.want(added)
		second.want(kept)
	})
	t.Run("a deletion that came before", func(t *testing.T) {
		first, second, both := start(t)
		kept := first.read()
		must(t, os.Remove(second.path))
		both.add("c")
		both.undo(store.UndoOptions{})
		first.want(kept)
		if _, err := os.Stat(second.path); err == nil {
			t.Error("the earlier change was undone")
		}
	})
	t.Run("a clock that was set back", func(t *testing.T) {
		files := ownState(t)
		first, second, both := start(t)
		added := both.add("c")
		for _, log := range files() {
			if data, err := os.ReadFile(log); err == nil && strings.Contains(string(data), `"add c"`) {
				must(t, os.WriteFile(log, regexp.MustCompile(`"time":"2`).ReplaceAll(data, []byte(`"time":"3`)), 0o600))
			}
		}
		kept := second.read()
		both.update("rename", renaming("b2", "b3"))
		both.undo(store.UndoOptions{})
		first.want(added)
		if second.config().Contexts["b2"] == nil {
			t.Errorf("got\n%s\nwant\n%s", second.read(), kept)
		}
	})
}

func TestUndoSetsAsideAFileThatIsTooLarge(t *testing.T) {
	f := newFixture(t, single("a"))
	good := f.add("b")
	f.write("huge")
	must(t, os.Truncate(f.path, 65<<20))
	f.wantRevisions(1, 2, 3)
	f.undo(store.UndoOptions{Options: store.Options{DryRun: true}})
	f.wantTidy()

	warnings := f.undo(store.UndoOptions{}).Warnings
	f.want(good)
	if info, err := os.Stat(f.path + ".too-large"); err != nil || info.Size() != 65<<20 {
		t.Errorf("the large file is gone: %v", err)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), filepath.Base(f.path)+".too-large") {
		t.Errorf("the warnings are %v", warnings)
	}
}
