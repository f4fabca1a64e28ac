package store

import (
	"os"
	"path/filepath"
	"strings"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

// historyDir returns the folder of a file's history. It takes a path whose links have been
// followed. The folder is named after the path by which the file was first changed, and
// a disk that ignores case has other spellings of that.
func historyDir(target string) string {
	all := filepath.Join(xdg.State(), "history")
	own := filepath.Join(all, kubeconfig.Hash([]byte(target)))
	if _, err := os.Stat(own); err == nil {
		return own
	}
	others, _ := os.ReadDir(all) // there may be none
	for _, other := range others {
		dir := filepath.Join(all, other.Name())
		if saved, err := logFormat.Read(filepath.Join(dir, logName)); err == nil && spellOneFile(saved.Path, target) {
			return dir
		}
	}
	return own
}

// spellOneFile compares the folders, because a file that is replaced keeps its folder, and
// parts from its hard links.
func spellOneFile(a, b string) bool {
	nameA, nameB := filepath.Base(a), filepath.Base(b)
	return strings.EqualFold(nameA, nameB) && sameFile(filepath.Dir(a), filepath.Dir(b)) && (nameA == nameB || sameFile(a, b))
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}
