package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

func TestUndoNumbersRevisionsLikeKubectlRollout(t *testing.T) {
	f := newFixture(t, single("a"))
	second, third, fourth := f.add("b"), f.add("c"), f.add("d")
	f.wantRevisions(1, 2, 3, 4)

	if changes := f.undo(store.UndoOptions{}).Changes; len(changes) != 1 || changes[0] != (merge.Change{Action: merge.Removed, Context: "d"}) {
		t.Errorf("reported %+v", changes)
	}
	f.wantRevisions(1, 2, 4, 5)
	f.want(third)

	f.undo(store.UndoOptions{ToRevision: 2})
	f.wantRevisions(1, 4, 5, 6)
	f.want(second)
	if last := f.history()[3]; last.Cause != "add b" || last.Summary != "added b" {
		t.Errorf("the restored revision is %+v", last)
	}

	f.undo(store.UndoOptions{ToRevision: 6})
	f.wantRevisions(1, 4, 5, 6)
	f.undo(store.UndoOptions{ToRevision: 4})
	f.want(fourth)
	f.undo(store.UndoOptions{})
	f.want(second)
}

func TestUndoRestoresAFileThatAnotherToolDestroyed(t *testing.T) {
	for name, destroy := range map[string]func(fixture){
		"overwritten":    func(f fixture) { f.write(single("new")) },
		"corrupt":        func(f fixture) { f.write("\x00\x00: [") },
		"emptied":        func(f fixture) { f.write("") },
		"deleted":        func(f fixture) { must(f.t, os.Remove(f.path)) },
		"folder deleted": func(f fixture) { must(f.t, os.RemoveAll(filepath.Dir(f.path))) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, single("a"))
			good := f.add("b")
			destroy(f)
			ruin, _ := os.ReadFile(f.path)
			f.undo(store.UndoOptions{})
			f.want(good)
			if f.wantRevisions(1, 3, 4); f.history()[1].Cause != "changed outside kcm" {
				t.Errorf("the history is %+v", f.history())
			}
			f.undo(store.UndoOptions{})
			f.want(string(ruin))
		})
	}
}

func TestKeepNewAfterTerraformOverwroteTheFile(t *testing.T) {
	f := newFixture(t, single("a"))
	f.add("b")
	f.write(single("new"))
	f.undo(store.UndoOptions{KeepNew: true})
	f.wantRevisions(1, 2, 3, 4)
	if c := f.config(); len(c.Contexts) != 3 || c.CurrentContext != "new" || c.AuthInfos["new"].Token != "fake-new" {
		t.Errorf("got\n%s", f.read())
	}
}

func TestSwitchesMakeNoRevision(t *testing.T) {
	for _, name := range []string{"canonical.yaml", "anchors-current.yaml", "anchors-merge.yaml", "hand-edited.yaml", "json.json", "json-compact.json", "no-current-context.yaml", "utf16le-bom.yaml"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, string(kubeconfigtest.Read(t, name)))
			for _, step := range [][2]string{{"beta", ""}, {"alpha", "web"}, {"beta", "db"}, {"alpha", ""}} {
				f.use(step[0])
				_, err := f.Switch(t.Context(), func(p *merge.Plan) error { return p.SetNamespace(step[0], step[1]) })
				must(t, err)
			}
			f.use("beta")
			switched := f.read()
			f.add("new")
			f.wantRevisions(1, 2)
			f.undo(store.UndoOptions{})
			f.want(switched)
		})
	}
}

func TestASyncThatOnlySwitchesDoesNotBlockUndo(t *testing.T) {
	f := newFixture(t, single("a"))
	b := batch("synced")
	f.sync(b)
	if _, err := store.New(f.path).Update(t.Context(), store.Options{}, func(p *merge.Plan) error { return errors.Join(p.Sync(nil, b), p.Use("synced")) }); err != nil {
		t.Fatal(err)
	}
	f.wantRevisions(1, 2)
	f.undo(store.UndoOptions{})
	f.want(single("a"))
}

func TestASwitchRemembersWhatAnotherToolWrote(t *testing.T) {
	for _, name := range []string{"canonical.yaml", "json-compact.json"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, string(kubeconfigtest.Read(t, name)))
			f.use("beta")
			f.write(strings.Replace(f.read(), "fake-beta", "fake-rotated", 1))
			f.use("alpha")
			rotated := f.read()
			f.write("")
			f.undo(store.UndoOptions{})
			// The emptied file had no current context to keep.
			f.use("alpha")
			f.want(rotated)
		})
	}
}

func TestRememberSavesAFileThatKcmNeverWrote(t *testing.T) {
	f := newFixture(t, single("a"))
	must(t, f.Remember(t.Context()))
	f.write(single("b"))
	f.undo(store.UndoOptions{})
	f.want(single("a"))
}

func TestUndoWithNothingToGoBackTo(t *testing.T) {
	f := newFixture(t, single("a"))
	for _, number := range []int{0, 7, -1} {
		if _, _, err := f.Undo(t.Context(), store.UndoOptions{ToRevision: number}); hint.Of(err) == "" {
			t.Errorf("revision %d: got %v, want an error with a remedy", number, err)
		}
	}
	f.want(single("a"))
}

func TestADryUndoWritesNothing(t *testing.T) {
	f := newFixture(t, single("a"))
	added := f.add("b")
	if writes := f.undo(store.UndoOptions{Options: store.Options{DryRun: true}}).Writes; len(writes) != 1 || string(writes[0].New) != single("a") {
		t.Errorf("planned %+v", writes)
	}
	f.want(added)
	f.wantRevisions(1, 2)
}

func TestUndoAcrossFilesTakesBackTheLatestChangeOnly(t *testing.T) {
	first, second := newFixture(t, single("a")), newFixture(t, single("b"))
	both := fixture{store.New(first.path, second.path), t, first.path}
	added := both.add("c")
	both.update("rm", func(p *merge.Plan) error { return p.Remove("b") })
	both.undo(store.UndoOptions{})
	first.want(added)
	second.want(single("b"))

	both.update("rm", func(p *merge.Plan) error { return p.Remove("a", "b") })
	both.undo(store.UndoOptions{})
	first.want(added)
	second.want(single("b"))
	if _, _, err := both.Revision(4); !strings.Contains(hint.Of(err), "--kubeconfig") {
		t.Errorf("a number that both files have gave %v", err)
	}
}

// ownState gives a test a state folder of its own, and a way to list its files.
func ownState(t *testing.T) func() []string {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	return func() (files []string) {
		must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				files = append(files, path)
			}
			return err
		}))
		return files
	}
}

func TestTheLimitCountsOldRevisionsAndDeletesTheRest(t *testing.T) {
	files := ownState(t)
	f := newFixture(t, single("a"))
	f.HistoryLimit = 2
	for _, name := range []string{"b", "c", "d", "e"} {
		f.add(name)
	}
	if f.wantRevisions(3, 4, 5); len(files()) != 4 {
		t.Errorf("want three revisions and a log, got %q", files())
	}
	f.HistoryLimit = 0
	f.add("f")
	f.wantRevisions(6)
}

func TestPurgeLeavesNoCredential(t *testing.T) {
	files := ownState(t)
	f := newFixture(t, single("a"))
	added := f.add("b")
	for _, dryRun := range []bool{true, false} {
		if count, err := f.Purge(t.Context(), dryRun); count != 2 || err != nil || (len(files()) > 0) != dryRun {
			t.Errorf("dry run %t: got %d, %v and left %q", dryRun, count, err, files())
		}
	}
	f.want(added)
}

func TestRevisionShowsItsOwnChange(t *testing.T) {
	f := newFixture(t, single("a"))
	second, third := f.add("b"), f.add("c")
	f.add("d")
	if r, w, err := f.Revision(3); err != nil || r.Cause != "add c" || string(w.Data) != second || string(w.New) != third {
		t.Errorf("got %+v, %v\n%s", r, err, w.Diff())
	}
}

func TestADamagedHistoryNeverReachesTheKubeconfig(t *testing.T) {
	for _, part := range []string{"log", "contents"} {
		t.Run(part, func(t *testing.T) {
			files := ownState(t)
			f := newFixture(t, single("a"))
			added := f.add("b")
			for _, path := range files() {
				if strings.HasSuffix(path, ".json") == (part == "log") {
					must(t, os.WriteFile(path, []byte("damaged"), 0o600))
				}
			}
			if _, _, err := f.Undo(t.Context(), store.UndoOptions{}); hint.Of(err) == "" || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("got %v", err)
			}
			f.want(added)
			f.add("c")
			f.undo(store.UndoOptions{})
			f.want(added)
		})
	}
}

func TestNothingIsWrittenWithoutARevision(t *testing.T) {
	f := newFixture(t, single("a"))
	t.Setenv("XDG_STATE_HOME", f.path)
	if _, err := f.Update(t.Context(), store.Options{}, adding("b")); !strings.Contains(hint.Of(err), "XDG_STATE_HOME") {
		t.Errorf("got %v", err)
	}
	f.want(single("a"))
	f.wantTidy()
}
