//go:build !windows

package kubelock

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"
)

const marker = "kcm lock 1, pid "

// A Lock is held until it is released.
//
// kcm first takes an operating-system lock on a guard file, which ends with its
// process, and marks the lock file as its own. Whoever holds the guard and finds a
// marked lock knows that a killed kcm left it.
type Lock struct {
	path  string
	guard *flock.Flock
}

func newLock(kubeconfig string) *Lock {
	return &Lock{kubeconfig + ".lock", flock.New(guardPath(kubeconfig), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
}

func guardPath(kubeconfig string) string {
	dir, name := filepath.Split(kubeconfig)
	return filepath.Join(dir, "."+name+".kcm-guard")
}

// sameLock compares times too, because file systems reuse inodes at once.
func sameLock(a, b fs.FileInfo) bool { return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) }

func (l *Lock) try() (taken bool, err error) {
	if held, err := l.guard.TryLock(); !held {
		return false, err
	}
	// The last holder removes the guard, so the one just locked may be gone.
	ours, errOurs := l.guard.Stat()
	named, errNamed := os.Stat(l.guard.Path())
	if errOurs != nil || errNamed != nil || !os.SameFile(ours, named) {
		return false, l.guard.Unlock()
	}
	err = l.create()
	if errors.Is(err, fs.ErrExist) && Marked(l.path) && os.Remove(l.path) == nil {
		err = l.create()
	}
	if err == nil {
		return true, nil
	}
	l.dropGuard()
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return false, err
}

// create links the marked guard into place, so that no moment exists at which a
// kill leaves a lock without its mark. Where that cannot be done, it takes two steps.
func (l *Lock) create() error {
	mark := []byte(marker + strconv.Itoa(os.Getpid()) + "\n")
	// After a kill the guard and the lock are one file, so its mark is never cut off.
	if f, err := os.OpenFile(l.guard.Path(), os.O_WRONLY, 0); err == nil {
		_, err = f.Write(mark)
		if errors.Join(err, f.Close()) == nil {
			if err := os.Link(l.guard.Path(), l.path); err == nil || errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(mark)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(l.path)
	}
	return err
}

// Marked reports whether kcm made the lock file at path.
func Marked(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, int64(len(marker))))
	return bytes.Equal(head, []byte(marker))
}

// abandoned reports whether the kcm that made a marked lock has ended.
func abandoned(kubeconfig string) bool {
	guard := flock.New(guardPath(kubeconfig), flock.SetFlag(os.O_RDONLY))
	defer guard.Close()
	free, err := guard.TryRLock()
	return free || errors.Is(err, fs.ErrNotExist)
}

// Release gives the lock up. What it fails to remove, the next kcm clears.
func (l *Lock) Release() {
	_ = os.Remove(l.path)
	l.dropGuard()
}

func (l *Lock) dropGuard() {
	_ = os.Remove(l.guard.Path())
	_ = l.guard.Unlock()
}
