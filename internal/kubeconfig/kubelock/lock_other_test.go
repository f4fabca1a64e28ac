//go:build !windows

package kubelock

import (
	"os"
	"testing"
)

func TestTheLockOfAKilledKcmIsCleared(t *testing.T) {
	for _, guard := range []string{"kept", "deleted"} {
		inBubble(t, func(t *testing.T, path string) {
			// The end of a process releases the guard, and removes no file.
			must(t, take(t, path).guard.Unlock())
			if guard == "deleted" {
				must(t, os.Remove(guardPath(path)))
			}
			l, found := Find(path)
			if cleared, err := l.Clear(t.Context()); !found || !l.Kcm || !cleared || err != nil {
				t.Errorf("guard %s: got %+v, %t, %v", guard, l, cleared, err)
			}
			wantFiles(t, path, 0)
		})
	}
}
