// Package credcache keeps short-lived credentials in private files, so that the
// many processes of one kubectl session share them. A cache that is damaged,
// missing or read-only costs time and nothing else.
package credcache

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/text/hint"
)

const (
	version = 1
	maxSize = 1 << 20
	// maxAge is past the longest session that AWS grants.
	maxAge = 24 * time.Hour
	// patience allows for a holder that is asking a person for an MFA code.
	patience = 5 * time.Minute
)

func dir() string { return filepath.Join(xdg.Cache(), "aws") }

type envelope[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// Load returns what was stored under a digest. It trusts no file that others can
// read or write.
func Load[T any](name string) (value T, ok bool) {
	f, err := os.Open(filepath.Join(dir(), name+".json"))
	if err != nil {
		return value, false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return value, false
	}
	var e envelope[T]
	if json.NewDecoder(io.LimitReader(f, maxSize)).Decode(&e) != nil || e.Version != version {
		return value, false
	}
	return e.Value, true
}

// Store keeps a value under a digest, if it can, and deletes what is too old to
// be valid.
func Store[T any](name string, value T) {
	if data, err := json.Marshal(envelope[T]{version, value}); err == nil {
		_ = xdg.SaveCache(filepath.Join(dir(), name+".json"), data)
	}
	// A sync stores hundreds of values, and one sweep does for them all.
	if now := time.Now().Unix(); storedAt.Swap(now) < now-60 {
		xdg.DropOlder(dir(), maxAge)
	}
}

// storedAt is when this process last stored a value, in Unix time.
var storedAt atomic.Int64

// Clear deletes every stored value. The locks stay, since one may be held.
func Clear() error {
	entries, err := os.ReadDir(dir())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".lock" {
			err = errors.Join(err, disk.RemoveAll(filepath.Join(dir(), entry.Name())))
		}
	}
	return err
}

// Lock waits until no other process works on a digest. Where no lock can be
// made, it lets the caller go ahead.
func Lock(ctx context.Context, name string) (release func(), err error) {
	_ = os.MkdirAll(dir(), 0o700)
	lock := flock.New(filepath.Join(dir(), name+".lock"))
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err = lock.TryLockContext(limited, 10*time.Millisecond)
	switch {
	case err == nil:
		now := time.Now()
		_ = os.Chtimes(lock.Path(), now, now) // This keeps Store from deleting it.
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return nil, hint.With(errors.New("another kcm has been fetching these credentials for five minutes"),
			"look for a terminal that is waiting for an MFA code")
	}
	return func() { _ = lock.Unlock() }, nil
}
