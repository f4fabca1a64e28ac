package shell

import (
	"path/filepath"

	"golang.org/x/sys/windows"

	"kcm/internal/host/xdg"
)

// powerShellFolder asks where the documents are, because OneDrive moves them.
func powerShellFolder() string {
	documents, err := windows.KnownFolderPath(windows.FOLDERID_Documents, windows.KF_FLAG_DONT_VERIFY)
	if err != nil {
		documents = filepath.Join(xdg.Home(), "Documents")
	}
	return filepath.Join(documents, "PowerShell")
}
