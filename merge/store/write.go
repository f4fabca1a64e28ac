package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A staging is a file's new content, flushed to disk beside it.
type staging struct {
	old          merge.File
	target, temp string

	// With inPlace there is no temporary file, and content is written into the old one.
	inPlace bool
	content []byte

	watch    *kubeconfig.Watch
	checked  fs.FileInfo // the old file when it was last looked at
	previous string      // a second name for the old file, by which it can be put back
	replaced bool
}

func replace(ctx context.Context, old merge.File, pieces ...[]byte) error {
	st, err := stage(old, pieces...)
	if err != nil {
		return err
	}
	defer st.discard()
	return replaceAll(ctx, st)
}

func regular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func stage(old merge.File, pieces ...[]byte) (*staging, error) {
	st := &staging{old: old, target: kubeconfig.Target(old.Path)}
	info, err := os.Stat(old.Path) // the link to a pipe has no target on disk
	switch {
	case errors.Is(err, fs.ErrNotExist):
		info, err = nil, os.MkdirAll(filepath.Dir(st.target), 0o700)
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, hint.With(fmt.Errorf("%s is not a regular file, so kcm cannot change it", old.Path), "name another with --kubeconfig")
	case info.Mode().Perm()&0o200 == 0:
		return nil, hint.With(fmt.Errorf("%s is read-only", old.Path),
			`run "%s", or name another file with --kubeconfig`, text.WritableCommand(st.target))
	}
	if err == nil {
		// The lock makes one name enough, and what a killed kcm left is replaced.
		st.temp = st.beside("tmp")
		err = writeNew(st.temp, info, pieces...)
	}
	if errors.Is(err, fs.ErrPermission) && info != nil && belongsToAnother(info) {
		return st, st.stageShared(pieces)
	}
	if err != nil {
		return nil, st.failed(err)
	}
	return st, nil
}

func (st *staging) beside(suffix string) string {
	return filepath.Join(filepath.Dir(st.target), "."+filepath.Base(st.target)+".kcm-"+suffix)
}

func (st *staging) moved() error {
	return fmt.Errorf("%s was left as it is: %w", st.old.Path, errMoved)
}

func (st *staging) failed(err error) error {
	return hint.With(fmt.Errorf("%s was left as it is: %w", st.old.Path, err),
		"check that %s has free space, and that you may create files there", filepath.Dir(st.target))
}

// writeNew writes and flushes a new file, with the mode and owner of like, or 0600.
func writeNew(path string, like fs.FileInfo, pieces ...[]byte) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	f, err := os.OpenFile(path, flags, 0o600)
	if errors.Is(err, fs.ErrExist) && disk.Remove(path) == nil {
		f, err = os.OpenFile(path, flags, 0o600)
	}
	if err != nil {
		return err
	}
	if like != nil {
		err = errors.Join(keepOwner(f, like), f.Chmod(like.Mode().Perm()))
	}
	for _, piece := range pieces {
		if err == nil {
			_, err = f.Write(piece)
		}
	}
	if err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = disk.Remove(path)
	}
	return err
}

// unmoved looks at the file once more, and watches it from then on. Most tools write
// it without the lock.
func (st *staging) unmoved() error {
	var err error
	if st.watch, err = kubeconfig.WatchFile(st.target); err != nil {
		return st.moved()
	}
	f, err := os.Open(st.old.Path)
	if errors.Is(err, fs.ErrNotExist) && st.old.Missing {
		return nil
	} else if err != nil {
		return st.moved()
	}
	defer f.Close()
	if st.checked, err = f.Stat(); err != nil || st.old.Missing || !holds(f, st.old.Data) {
		return st.moved()
	}
	return nil
}

func holds(r io.Reader, want []byte) bool {
	buf := make([]byte, min(len(want)+1, 64<<10))
	for {
		n, err := r.Read(buf)
		if !bytes.HasPrefix(want, buf[:n]) {
			return false
		}
		if want = want[n:]; err != nil {
			return errors.Is(err, io.EOF) && len(want) == 0
		}
	}
}

func (st *staging) replace() error {
	if st.inPlace {
		st.watch.Close()
		err := st.overwrite(st.old.Data, st.content)
		st.replaced = err == nil
		return err
	}
	if !st.old.Missing {
		st.linkPrevious()
	}
	// The program that has the file open may be writing it, so each attempt looks again.
	err := disk.Retry(func() error {
		if err := st.unmissed(); err != nil {
			return err
		}
		return os.Rename(st.temp, st.target)
	})
	switch {
	case errors.Is(err, errMoved):
		return err
	case err != nil && runtime.GOOS == "windows":
		return hint.With(fmt.Errorf("%s was left as it is: %w", st.old.Path, err), "close the program that has it open, and try again")
	case err != nil:
		return hint.With(fmt.Errorf("%s was left as it is: %w", st.old.Path, err),
			"if it is mounted into a container, mount its folder instead: kcm replaces a file whole")
	}
	st.temp, st.replaced = "", true
	if st.old.Missing {
		xdg.GiveBack(st.target)
	}
	flushFolder(filepath.Dir(st.target))
	return nil
}

// linkPrevious does nothing on a file system without hard links.
func (st *staging) linkPrevious() {
	previous := st.beside("old")
	err := os.Link(st.target, previous)
	if errors.Is(err, fs.ErrExist) && disk.Remove(previous) == nil {
		err = os.Link(st.target, previous)
	}
	if err == nil {
		st.previous = previous
	}
}

// unmissed fails if a program has come to write the old file since the last look.
// After the rename, what it wrote would go to a file that has no name.
func (st *staging) unmissed() error {
	if st.previous != "" && (st.watch.Disturbed() || !unchanged(st.previous, st.checked)) {
		return st.moved()
	}
	return nil
}

// putBack takes back a replacement, as far as that can be done.
func (st *staging) putBack() error {
	switch {
	case !st.replaced:
		return nil
	case st.inPlace:
		return st.overwrite(st.content, st.old.Data)
	case st.old.Missing:
		return disk.Remove(st.target)
	case st.previous == "":
		return fmt.Errorf("%s has been changed already", st.old.Path)
	}
	return disk.Rename(st.previous, st.target)
}

// flushFolder makes a rename last. Windows and some network file systems cannot
// flush a folder, and by now the change has been made.
func flushFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func (st *staging) discard() {
	if st.watch != nil {
		st.watch.Close()
	}
	for _, path := range []string{st.temp, st.previous} {
		if path != "" {
			_ = disk.Remove(path)
		}
	}
}
