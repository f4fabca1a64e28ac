// Package kubelock takes kubectl's lock on a kubeconfig: the existence of the
// file "<path>.lock".
//
// That protocol cannot tell a live holder from a dead one, so each system has its own
// way to keep a killed kcm from blocking others: see [Lock]. Another tool's lock is
// never cleared.
package kubelock

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// Patience is how long a lock may stay with one holder before a waiter gives up.
var Patience = 10 * time.Second

// Take waits for the lock of the kubeconfig at path, for as long as it changes hands.
func Take(ctx context.Context, kubeconfig string) (*Lock, error) {
	l := newLock(kubeconfig)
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

func (l *Lock) stuck(holder fs.FileInfo) error {
	if holder == nil || Marked(l.path) {
		return hint.With(fmt.Errorf("another kcm has held %s for over %s", l.path, Patience),
			"it may be suspended: let it finish or end it, and its lock goes by itself")
	}
	return hint.With(fmt.Errorf("the lock %s is held by another program, and is %s old", l.path, time.Since(holder.ModTime()).Round(time.Second)),
		`if no kubectl is at work, run "%s" or "kcm doctor --fix"`, text.DeleteCommand(l.path))
}
