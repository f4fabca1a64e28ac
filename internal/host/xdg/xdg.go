// Package xdg locates kcm's own folders and writes private files in them.
package xdg

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/disk"
)

// Config returns the folder of the settings.
func Config() string { return dir("XDG_CONFIG_HOME", ".config") }

// State returns the folder of revisions, pins and results.
func State() string { return dir("XDG_STATE_HOME", ".local/state") }

// Cache returns the folder of what can be deleted at any time.
func Cache() string { return dir("XDG_CACHE_HOME", ".cache") }

func dir(variable, fallback string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "kcm")
	}
	return filepath.Join(Home(), fallback, "kcm")
}

// Home returns the user's home folder. Where there is none, as in some CI
// jobs, it is the working directory, which is also what kubectl falls back to.
func Home() string {
	home, err := os.UserHomeDir()
	if err != nil {
		home, _ = os.Getwd()
	}
	return home
}

// ExpandHome replaces a leading "~/", for a path that no shell has seen.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(Home(), rest)
	}
	return path
}

// DropOlder deletes, as far as it can, the files in dir that were last written more
// than age ago.
func DropOlder(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = disk.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Save replaces path atomically and flushes it. A new file is 0600 and a new
// folder 0700.
func Save(path string, data []byte) error {
	defer GiveBack(path)
	return save(path, data, disk.Replace)
}

// SaveCache is [Save] without the flush, for data that a crash may take.
func SaveCache(path string, data []byte) error { return save(path, data, disk.ReplaceUnflushed) }

// SaveQuickly is [SaveCache] for a file that may be missing for an instant.
func SaveQuickly(path string, data []byte) error { return save(path, data, disk.ReplaceQuickly) }

func save(path string, data []byte, replace func(string, []byte) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return replace(path, data)
}
