//go:build !windows

package kubelock

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// A waiter can open the guard just before its holder removes it, and get the system's
// lock on that removed file while a third kcm holds a new guard.
func TestALockOnARemovedGuardIsNoRightToClearTheLock(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	waiter, err := Take(t.Context(), kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Remove(kubeconfig+".lock"), os.Remove(guardPath(kubeconfig))); err != nil {
		t.Fatal(err)
	}
	holder, err := Take(t.Context(), kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Release()

	if taken, err := waiter.try(); taken || err != nil {
		t.Errorf("got %v, %v while another kcm holds the lock", taken, err)
	}
	if !Marked(kubeconfig + ".lock") {
		t.Error("the holder's lock is gone")
	}
}
