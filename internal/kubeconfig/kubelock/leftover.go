package kubelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
)

// Names returns the paths by which the kubeconfig at path is locked. kubectl locks
// a path as it is spelled, so a link and its target each have a lock.
func Names(path string) []string {
	return slices.Compact([]string{filepath.Join(kubeconfig.Target(filepath.Dir(path)), filepath.Base(path)), kubeconfig.Target(path)})
}

// A Leftover is a lock that no running kcm holds.
type Leftover struct {
	// Path is the lock file's.
	Path string
	// Kcm says that a killed kcm left it. Another tool's may still be in use.
	Kcm bool

	kubeconfig string
	info       fs.FileInfo
}

// Find looks for a leftover lock of a kubeconfig, and writes nothing.
func Find(kubeconfig string) (Leftover, bool) {
	l := Leftover{Path: kubeconfig + ".lock", kubeconfig: kubeconfig}
	var err error
	if l.info, err = os.Lstat(l.Path); err != nil {
		return Leftover{}, false
	}
	if l.Kcm = Marked(l.Path); l.Kcm && !abandoned(kubeconfig) {
		return Leftover{}, false
	}
	return l, l.stays()
}

// Age returns how long ago the lock was taken.
func (l Leftover) Age() time.Duration {
	if l.info == nil {
		return 0
	}
	return max(time.Since(l.info.ModTime()), 0)
}

func (l Leftover) stays() bool {
	now, err := os.Lstat(l.Path)
	return err == nil && sameLock(l.info, now)
}

// Clear removes the lock, and reports whether it had to. Another tool's lock is
// first given until it is [Patience] old to go by itself.
func (l Leftover) Clear(ctx context.Context) (bool, error) {
	if l.Kcm {
		held, err := Take(ctx, l.kubeconfig)
		if err == nil {
			held.Release()
		}
		return err == nil, err
	}
	for deadline := time.Now().Add(Patience - l.Age()); l.stays(); {
		if !time.Now().Before(deadline) {
			err := disk.Remove(l.Path)
			if errors.Is(err, fs.ErrNotExist) {
				return false, nil
			}
			return err == nil, err
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return false, nil
}
