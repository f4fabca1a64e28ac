//go:build !windows

package shell

import (
	"path/filepath"

	"kcm/internal/host/xdg"
)

func powerShellFolder() string { return filepath.Join(filepath.Dir(xdg.Config()), "powershell") }
