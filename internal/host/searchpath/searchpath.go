// Package searchpath lets an entry find its programs when a desktop program runs it.
//
// One that is started from the Dock or a menu gets a PATH without Homebrew's folder, or
// any other that a shell's startup file adds. So kcm notes the PATH under which it
// writes entries, and falls back on that.
package searchpath

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

// Remedy follows the advice to install a program that an entry needs.
const Remedy = `if a terminal has it on PATH, sync from there, and kcm will look there too`

// most is the number of folders that are noted.
const most = 200

type record struct {
	Folders []string `json:"folders"`
}

var format = stored.Format[record]{Version: 1}

func file() string { return filepath.Join(xdg.State(), "path.json") }

// widened returns the folders of PATH, followed by the noted ones that it lacks.
func widened() (folders, noted []string) {
	saved, _ := format.Read(file()) // there may be none
	folders = filepath.SplitList(os.Getenv("PATH"))
	for _, folder := range saved.Folders {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders, saved.Folders
}

// Remember notes the folders of PATH. Earlier ones stay while they exist, so that a run
// under cron's short PATH loses nothing.
func Remember() {
	folders, noted := widened()
	folders = slices.DeleteFunc(folders, func(folder string) bool {
		_, err := os.Stat(folder)
		return err != nil || !filepath.IsAbs(folder)
	})
	if folders = folders[:min(len(folders), most)]; !slices.Equal(folders, noted) {
		_ = format.SaveUnflushed(file(), record{folders}) // PATH alone still serves a terminal
	}
}

// Extend adds the noted folders to the end of PATH, for this process and those that it starts.
func Extend() {
	if folders, noted := widened(); len(noted) > 0 {
		_ = os.Setenv("PATH", strings.Join(folders, string(os.PathListSeparator))) // it fails only for a damaged note
	}
}
