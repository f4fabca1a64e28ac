//go:build !unix

package store

import (
	"io/fs"
	"os"
	"time"
)

// keepOwner has nothing to do where a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) error { return nil }

func belongsToAnother(fs.FileInfo) bool { return false }

func openToOthers(fs.FileInfo) bool { return false }

func lockOpenFile(*os.File) {}

// changeTime returns when a file last changed, or the present if it is missing.
func changeTime(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Now()
}
