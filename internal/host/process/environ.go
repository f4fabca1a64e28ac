package process

import (
	"os"
	"path/filepath"
	"strings"
)

// PathsInVariable returns every path that a running process was started with in a
// variable that lists paths. Only Linux can tell, and only for processes that this
// user may inspect.
func PathsInVariable(name string) (paths map[string]bool, canTell bool) {
	paths = map[string]bool{}
	files, _ := filepath.Glob("/proc/[0-9]*/environ") // the pattern is well formed
	for _, file := range files {
		environ, _ := os.ReadFile(file) // the process may have ended
		for pair := range strings.SplitSeq(string(environ), "\x00") {
			if list, ok := strings.CutPrefix(pair, name+"="); ok {
				for _, path := range filepath.SplitList(list) {
					paths[path] = true
				}
			}
		}
	}
	return paths, len(files) > 0
}
