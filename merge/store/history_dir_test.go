package store

import (
	"os"
	"path/filepath"
	"testing"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

func TestTwoSpellingsOfAPathShareAHistory(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir := kubeconfig.Target(t.TempDir())
	path := filepath.Join(dir, "kube", "config")
	for _, each := range []string{path, filepath.Join(dir, "kube", "other"), filepath.Join(dir, "other", "config")} {
		if err := replace(t.Context(), merge.File{Path: each, Missing: true}, []byte("kind: Config\n")); err != nil {
			t.Fatal(err)
		}
	}
	h, err := openHistory(path, false)
	if err == nil {
		h.observe(merge.File{Path: path})
		err = h.save()
	}
	if err != nil {
		t.Fatal(err)
	}
	// Where case counts, links that historyDir is not told of stand in for the other spellings.
	_ = os.Symlink("kube", filepath.Join(dir, "Kube"))
	_ = os.Symlink("config", filepath.Join(dir, "kube", "CONFIG"))
	for name, shares := range map[string]bool{"Kube/config": true, "kube/CONFIG": true, "kube/other": false, "other/config": false} {
		if got := historyDir(filepath.Join(dir, name)) == h.dir; got != shares {
			t.Errorf("%s shares the history: %v", name, got)
		}
	}
}
