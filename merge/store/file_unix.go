//go:build unix

package store

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func keepOwner(f *os.File, like fs.FileInfo) error {
	want, ok := like.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	err := f.Chown(int(want.Uid), int(want.Gid))
	// A user may own a file without being in its group, which matters only if
	// the group has rights.
	if err != nil && (int(want.Uid) != os.Geteuid() || like.Mode().Perm()&0o070 != like.Mode().Perm()&0o007<<3) {
		return fmt.Errorf("cannot keep its owner %d:%d: %w", want.Uid, want.Gid, err)
	}
	return nil
}

func belongsToAnother(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) != os.Geteuid()
}

// openToOthers reports whether anyone but the owner may read a file.
func openToOthers(info fs.FileInfo) bool { return info.Mode().Perm()&0o044 != 0 }

// lockOpenFile keeps other kcm processes out until f is closed. It serves a folder
// in which kubectl's lock cannot be made.
func lockOpenFile(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_EX) }

// changeTime returns when a file last changed, or the present if it is missing.
// It is not the modification time, which cp -p and mv bring with them.
func changeTime(path string) time.Time {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return time.Now()
	}
	return time.Unix(stat.Ctim.Unix())
}
