//go:build !portable

package kubeconfig

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// watch takes a read lease, which Linux grants only while no process has the file
// open for writing. The SIGIO that announces a writer is ignored by Go programs.
func watch(path string) (*Watch, error) {
	f, err := os.Open(path)
	if err != nil {
		return &Watch{Sure: true}, nil
	}
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		return &Watch{file: f, Sure: true}, nil
	}
	defer f.Close()
	if errors.Is(err, unix.EAGAIN) && localLeases(f) {
		return nil, ErrBeingWritten
	}
	return &Watch{}, nil
}

// localLeases is false for NFS and SMB, which also answer EAGAIN whenever the server
// has not delegated the file to this machine.
func localLeases(f *os.File) bool {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(int(f.Fd()), &fs); err != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	return true
}

// Disturbed reports whether a program has begun to open the file for writing.
func (w *Watch) Disturbed() bool {
	if w.file == nil {
		return false
	}
	lease, err := unix.FcntlInt(w.file.Fd(), unix.F_GETLEASE, 0)
	return err == nil && lease != unix.F_RDLCK
}

// Close ends the watch. It may be called twice.
func (w *Watch) Close() {
	if w.file != nil {
		// Closing is not enough while a child that is being started shares the descriptor.
		_, _ = unix.FcntlInt(w.file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		_ = w.file.Close()
		w.file = nil
	}
}
