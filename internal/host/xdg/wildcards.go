package xdg

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ExpandWildcards does what Windows leaves to each program. It returns the files that
// * and ? in the last part of a path match, in any case. A path without them is its own match.
func ExpandWildcards(pattern string) []string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(pattern), "~/"); ok {
		pattern = filepath.Join(Home(), rest)
	}
	dir, name := filepath.Split(pattern)
	if !strings.ContainsAny(name, "*?") {
		return []string{pattern}
	}
	name = strings.ReplaceAll(strings.ToLower(name), "[", `\[`)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // no folder, no match
	var files []string
	for _, entry := range entries {
		if match, _ := path.Match(name, strings.ToLower(entry.Name())); match && !entry.IsDir() {
			files = append(files, dir+entry.Name())
		}
	}
	return files
}
