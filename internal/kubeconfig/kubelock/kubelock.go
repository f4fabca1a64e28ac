// Package kubelock takes kubectl's lock on a kubeconfig: the existence of the
// file "<path>.lock".
//
// That protocol cannot tell a live holder from a dead one. So kcm first takes an
// operating-system lock on a guard file, which ends with its process, and marks
// the lock file as its own. Whoever holds the guard and finds a marked lock knows
// that a killed kcm left it. Another tool's lock is never cleared.
package kubelock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"kcm/internal/text"
	"kcm/internal/text/hint"
)

const marker = "kcm lock 1, pid "

// Patience is how long a lock may stay with one holder before a waiter gives up.
var Patience = 10 * time.Second

// A Lock is held until it is released.
type Lock struct {
	path  string
	guard *flock.Flock
}

// Take waits for the lock of the kubeconfig at path, for as long as it changes hands.
func Take(ctx context.Context, kubeconfig string) (*Lock, error) {
	l := &Lock{kubeconfig + ".lock", flock.New(guardPath(kubeconfig), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
	var (
		holder fs.FileInfo
		since  = time.Now()
	)
	for pause := time.Millisecond; ; pause = min(2*pause, 32*time.Millisecond) {
		taken, err := l.try()
		if err != nil {
			return nil, err
		} else if taken {
			return l, nil
		}
		now, err := os.Lstat(l.path)
		if err == nil && (holder == nil || !sameLock(holder, now)) {
			holder, since = now, time.Now()
		}
		if time.Since(since) > Patience {
			return nil, l.stuck(holder)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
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

func (l *Lock) stuck(holder fs.FileInfo) error {
	if holder == nil || Marked(l.path) {
		return hint.With(fmt.Errorf("another kcm has held %s for over %s", l.path, Patience),
			"it may be suspended: let it finish or end it, and its lock goes by itself")
	}
	return hint.With(fmt.Errorf("the lock %s is held by another program, and is %s old", l.path, time.Since(holder.ModTime()).Round(time.Second)),
		`if no kubectl is at work, run "rm -f %s" or "kcm doctor --fix"`, text.Word(l.path))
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
