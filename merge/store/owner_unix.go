//go:build unix

package store

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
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
