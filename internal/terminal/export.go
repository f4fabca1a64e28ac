package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
)

// SaveExport replaces a file with one of mode 0600, unless it is a kubeconfig in use.
func (t *Terminal) SaveExport(path string, data []byte) error {
	target, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	exists := err == nil
	if exists && !info.Mode().IsRegular() {
		return os.WriteFile(target, data, 0o600) // a pipe or a device
	}
	target = kubeconfig.Target(target)
	if exists {
		inUse := slices.Concat(t.Files, kubeconfig.Paths(os.Getenv("KUBECONFIG")), kubeconfig.Paths(""))
		if slices.ContainsFunc(inUse, func(other string) bool { return kubeconfig.Target(other) == target }) {
			err := fmt.Errorf("%s is a kubeconfig in use, and an export would replace all that it holds", path)
			return hint.With(err, "choose another file")
		}
		// The new file takes the old one's mode.
		if err := os.Chmod(target, 0o600); err != nil {
			return err
		}
	}
	err = disk.Replace(target, data)
	return hint.With(err, "check that the folder exists and that you can write to it")
}
