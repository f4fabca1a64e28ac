package shell

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"kcm/internal/host/xdg"
)

// StartupFile returns the file that the shell reads in a new terminal on this system,
// which is the place for "kcm init". It may not exist yet.
func (s *Shell) StartupFile() string { return s.startup(runtime.GOOS) }

// BashLoginFiles returns the files of which a login bash reads the first that exists.
// It does not read ~/.bashrc.
func BashLoginFiles() []string {
	home := xdg.Home()
	return []string{filepath.Join(home, ".bash_profile"), filepath.Join(home, ".bash_login"), filepath.Join(home, ".profile")}
}

// BashLoginFile returns the one of [BashLoginFiles] that counts.
func BashLoginFile() string {
	files := BashLoginFiles()
	for _, path := range files {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return files[0]
}

func bashStartup(system string) string {
	if system == "darwin" { // Its terminals start login shells.
		return BashLoginFile()
	}
	return filepath.Join(xdg.Home(), ".bashrc")
}

func zshStartup(string) string {
	return filepath.Join(cmp.Or(os.Getenv("ZDOTDIR"), xdg.Home()), ".zshrc")
}

func fishStartup(string) string {
	return filepath.Join(filepath.Dir(xdg.Config()), "fish", "config.fish")
}

func powerShellStartup(string) string {
	return filepath.Join(powerShellFolder(), "Microsoft.PowerShell_profile.ps1")
}
