package process

import (
	"path/filepath"
	"strings"
)

// PathsInVariable returns every path that a running process was started with in a
// variable that lists paths. It sees only processes that this user may inspect, and
// macOS hides the variables of some of Apple's own programs. Windows cannot tell.
func PathsInVariable(name string) (paths map[string]bool, canTell bool) {
	paths = map[string]bool{}
	for _, variables := range environments(allProcesses()) {
		canTell = canTell || len(variables) > 0
		for _, pair := range variables {
			if list, ok := strings.CutPrefix(pair, name+"="); ok {
				for _, path := range filepath.SplitList(list) {
					paths[path] = true
				}
			}
		}
	}
	return paths, canTell
}
