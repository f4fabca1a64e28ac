package file

import (
	"path/filepath"
	"slices"
	"strings"
)

// name returns CONTEXT.FILE.FOLDER for a context in the file match, under base.
// kubeadm and k3s give every cluster the same context and the same file name, so
// it takes all three.
func name(context, base, match string) string {
	parts := []string{context}
	stem := filepath.Base(match)
	if ext := filepath.Ext(stem); slices.Contains([]string{".conf", ".config", ".json", ".kubeconfig", ".yaml", ".yml"}, ext) && ext != stem {
		stem = strings.TrimSuffix(stem, ext)
	}
	if stem != context {
		parts = append(parts, stem)
	}
	// Folders that a wildcard led through all count, since each tells files apart.
	folders := distinctiveFolders(filepath.Dir(match))
	if above := distinctiveFolders(base); len(folders) == 0 && len(above) > 0 {
		folders = above[:1]
	}
	return strings.Join(strings.Fields(strings.Join(append(parts, folders...), ".")), "-")
}

// distinctiveFolders returns the folders of a path, innermost first, less those that
// an installer gives every cluster.
func distinctiveFolders(dir string) []string {
	usual := []string{"", ".", ".kube", "auth", "etc", "k3s", "kubernetes", "rancher", "rke2"}
	folders := strings.Split(dir[len(filepath.VolumeName(dir)):], string(filepath.Separator))
	slices.Reverse(folders)
	return slices.DeleteFunc(folders, func(folder string) bool { return slices.Contains(usual, folder) })
}
