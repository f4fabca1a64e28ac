//go:build unix

package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
		t.Errorf("%s: got %v, %v, want mode %v", path, info, err, want)
	}
}

func TestWhatKcmCreatesIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	state := ownState(t)
	path := filepath.Join(t.TempDir(), ".kube", "config")
	fixture{store.New(path), t, path}.add("a")
	for _, file := range append(state(), path) {
		wantMode(t, file, 0o600)
		wantMode(t, filepath.Dir(file), 0o700)
	}
}

func TestModeAndOwnerAreKept(t *testing.T) {
	f := newFixture(t, single("a"))
	must(t, os.Chmod(f.path, 0o640))
	if os.Geteuid() == 0 {
		must(t, os.Chown(f.path, 1234, 5678))
	}
	before := f.stat().Sys().(*syscall.Stat_t)
	f.add("b")
	f.use("b")
	wantMode(t, f.path, 0o640)
	if after := f.stat().Sys().(*syscall.Stat_t); after.Uid != before.Uid || after.Gid != before.Gid {
		t.Errorf("the owner is now %d:%d", after.Uid, after.Gid)
	}
}

func TestAReadOnlyFileIsRefused(t *testing.T) {
	f := newFixture(t, single("a"))
	added := f.add("b")
	must(t, os.Chmod(f.path, 0o400))
	_, errAdd := f.Update(t.Context(), store.Options{}, adding("c"))
	_, errUse := f.Use(t.Context(), "b")
	_, _, errUndo := f.Undo(t.Context(), store.UndoOptions{})
	for _, err := range []error{errAdd, errUse, errUndo} {
		if !strings.Contains(hint.Of(err), "chmod u+w") {
			t.Errorf("got %v", err)
		}
	}
	f.want(added)
	f.wantTidy()
}

func TestAReadOnlyFileLaterInTheListStopsOnlyItsOwnChanges(t *testing.T) {
	first, shared := newFixture(t, single("a")), newFixture(t, single("b"))
	must(t, os.Chmod(shared.path, 0o400))
	both := fixture{store.New(first.path, shared.path), t, first.path}
	added := both.add("c")
	if _, err := both.Update(t.Context(), store.Options{}, func(p *merge.Plan) error { return p.Remove("c", "b") }); err == nil {
		t.Error("a context was removed from a read-only file")
	}
	first.want(added)
	first.wantTidy()

	// The shared file names a current context, which would take over from a removed one.
	_, err := both.Update(t.Context(), store.Options{}, func(p *merge.Plan) error { return p.Remove("a") })
	if err == nil || !strings.Contains(hint.Of(err), "kcm use") {
		t.Errorf("got %v with the remedy %q", err, hint.Of(err))
	}
	first.want(added)
}

func TestLinksStayLinks(t *testing.T) {
	for _, target := range []string{"present", "missing"} {
		t.Run(target, func(t *testing.T) {
			real, dir := newFixture(t, single("a")), t.TempDir()
			if target == "missing" {
				must(t, os.RemoveAll(filepath.Dir(real.path)))
			}
			link := filepath.Join(dir, "config")
			must(t, os.Symlink(real.path, filepath.Join(dir, "hop")))
			must(t, os.Symlink("hop", link))

			fixture{store.New(link, real.path), t, link}.update("", func(p *merge.Plan) error {
				for _, path := range []string{link, real.path} {
					if _, err := os.Stat(path + ".lock"); err != nil {
						t.Errorf("kubectl could write meanwhile: %v", err)
					}
				}
				return adding("b")(p)
			})
			if to, err := os.Readlink(link); to != "hop" || real.config().Contexts["b"] == nil {
				t.Errorf("the link leads to %q, %v", to, err)
			}
			real.wantRevisions(1, 2)
			real.wantTidy()
		})
	}
}

func TestADeviceIsReadButNeverReplaced(t *testing.T) {
	f := newFixture(t, single("a"))
	if contexts, err := store.New(os.DevNull, f.path).Contexts(); err != nil || len(contexts) != 1 {
		t.Errorf("got %v, %v", contexts, err)
	}
	if _, err := store.New(os.DevNull).Update(t.Context(), store.Options{}, adding("a")); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}
