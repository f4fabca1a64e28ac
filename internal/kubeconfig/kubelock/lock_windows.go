package kubelock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"kcm/internal/host/disk"
)

// A Lock is held until it is released.
//
// kcm keeps the lock file open, and has Windows delete it when it is closed. So a
// killed kcm leaves no lock, and none needs clearing.
type Lock struct {
	path   string
	handle windows.Handle
}

func newLock(kubeconfig string) *Lock { return &Lock{path: kubeconfig + ".lock"} }

// sameLock compares only times. Windows would have to open the file to tell more.
func sameLock(a, b fs.FileInfo) bool { return a.ModTime().Equal(b.ModTime()) }

func (l *Lock) try() (taken bool, err error) {
	name, err := windows.UTF16PtrFromString(l.path)
	if err != nil {
		return false, err
	}
	const unshared = 0
	l.handle, err = windows.CreateFile(name, windows.GENERIC_WRITE, unshared, nil, windows.CREATE_NEW, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, fs.ErrExist), disk.InUse(err):
		return false, nil
	case errors.Is(err, fs.ErrPermission) && canCreateIn(filepath.Dir(l.path)):
		return false, nil // the last lock is still being deleted
	}
	return false, &fs.PathError{Op: "open", Path: l.path, Err: err}
}

func canCreateIn(dir string) bool {
	probe, err := os.CreateTemp(dir, ".kcm-probe-")
	if err == nil {
		_ = probe.Close()
		_ = disk.Remove(probe.Name())
	}
	return err == nil
}

// Marked reports whether kcm made the lock file at path. kubectl closes its own at once.
func Marked(path string) bool {
	f, err := os.Open(path)
	if err == nil {
		_ = f.Close()
	}
	return disk.InUse(err)
}

// abandoned is false, because a marked lock goes with its holder.
func abandoned(string) bool { return false }

// Release gives the lock up.
func (l *Lock) Release() {
	_ = windows.CloseHandle(l.handle)
	l.handle = windows.InvalidHandle
}
