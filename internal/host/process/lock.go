package process

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Hold waits for a lock that the system releases if this process dies.
func Hold(ctx context.Context, path string, patience time.Duration) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(path)
	locked, err := lock.TryLock() // even with no patience
	if !locked && err == nil {
		_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Held reports whether some process has the lock. That shows that the process lives,
// where its process ID may have been reused.
func Held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	defer lock.Unlock()
	return err == nil && !free
}
