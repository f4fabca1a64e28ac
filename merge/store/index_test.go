package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"kcm/merge"
	"kcm/merge/store"
)

func TestKcmsOwnWritesLeaveTheIndexWarm(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	saved := func() []byte {
		paths, err := filepath.Glob(filepath.Join(cache, "kcm", "index", "*"))
		if err != nil || len(paths) != 1 {
			t.Fatalf("the cache holds %q, %v", paths, err)
		}
		data, err := os.ReadFile(paths[0])
		must(t, err)
		return data
	}
	f := newFixture(t, single("a"))
	for i, write := range []func(){
		func() { f.add("b") },
		func() { f.update("rename", renaming("b", "c")) },
		func() { f.use("c") },
		func() {
			_, err := f.Switch(t.Context(), func(p *merge.Plan) error { return p.SetNamespace("c", "web") })
			must(t, err)
		},
		func() { f.undo(store.UndoOptions{}) },
	} {
		write()
		left := saved()
		must(t, os.RemoveAll(cache))
		_, err := f.Contexts()
		must(t, err)
		if !bytes.Equal(left, saved()) {
			t.Errorf("write %d left another index than a reader builds", i)
		}
	}
}
