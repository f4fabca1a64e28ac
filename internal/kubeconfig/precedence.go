package kubeconfig

import (
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
)

// These are kubectl's two rules for a list of files, given in the order of KUBECONFIG.

// Winner returns the first file for which holds is true: the one whose entry of some
// name, or whose current context, kubectl uses.
func Winner[File any](files []File, holds func(File) bool) (file File, found bool) {
	if i := slices.IndexFunc(files, holds); i >= 0 {
		return files[i], true
	}
	return file, false
}

// Merged returns, for each name in any of the files, the entry of the [Winner].
func Merged[File, Entry any](files []File, entries func(File) iter.Seq2[string, Entry]) map[string]Entry {
	merged := map[string]Entry{}
	for _, f := range slices.Backward(files) {
		maps.Insert(merged, entries(f))
	}
	return merged
}

// Home returns the position of the file that takes new entries and the current
// context: the first that exists, or else the last.
func Home[File any](files []File, missing func(File) bool) int {
	if i := slices.IndexFunc(files, func(f File) bool { return !missing(f) }); i >= 0 {
		return i
	}
	return len(files) - 1
}

// HomePath is [Home] for files that have not been read.
func HomePath(paths []string) string {
	return paths[Home(paths, func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})]
}
