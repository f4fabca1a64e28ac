// Package disk replaces, deletes and reads files that other programs may have open.
//
// Windows refuses to rename or delete a file while any reader has it open, be that
// kubectl or a virus scanner. There, these functions try again for a moment.
package disk

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// patience is how long a file may stay in use before the error stands.
const patience = 2 * time.Second

// Retry repeats a rename or a delete for as long as [Rename] would. It is for a
// caller that must look at the file again before each attempt.
func Retry(attempt func() error) error { return retry(attempt, mayBeInUse) }

func retry(attempt func() error, passing func(error) bool) error {
	limit := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 16*time.Millisecond) {
		if err := attempt(); !passing(err) || time.Now().After(limit) {
			return err
		}
		time.Sleep(pause/2 + rand.N(pause))
	}
}

// Rename is [os.Rename].
func Rename(from, to string) error { return Retry(func() error { return os.Rename(from, to) }) }

// Remove is [os.Remove].
func Remove(path string) error { return Retry(func() error { return os.Remove(path) }) }

// RemoveAll is [os.RemoveAll].
func RemoveAll(path string) error { return Retry(func() error { return os.RemoveAll(path) }) }

// Open is [os.Open]. Windows refuses that for the instant in which a file is replaced.
func Open(path string) (f *os.File, err error) {
	err = retry(func() error {
		f, err = os.Open(path)
		return err
	}, InUse)
	return f, err
}

// Replace puts data at path in one step, and flushes it. A file that was there
// keeps its mode, and a new one is 0600.
func Replace(path string, data []byte) error {
	return replace(path, data, func(f *os.File) error {
		if old, err := os.Stat(path); err == nil && old.Mode().Perm() != 0o600 {
			if err := f.Chmod(old.Mode().Perm()); err != nil {
				return err
			}
		}
		return f.Sync()
	})
}

// ReplaceUnflushed puts data at path in one step, with the mode 0600. A crash may take it.
func ReplaceUnflushed(path string, data []byte) error {
	return replace(path, data, func(*os.File) error { return nil })
}

// ReplaceQuickly is [ReplaceUnflushed] for a file that may be missing for an instant.
// It deletes the old one first, since ext4 flushes a file that is renamed over another.
func ReplaceQuickly(path string, data []byte) error {
	return replace(path, data, func(*os.File) error {
		_ = os.Remove(path) // the rename tries again, and reports what matters
		return nil
	})
}

// replace calls finish with the new file, once that has its data.
func replace(path string, data []byte, finish func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".tmp-")
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = finish(f)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = Remove(f.Name())
	}
	return err
}
