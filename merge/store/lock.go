package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/text/hint"
)

type locks []*kubelock.Lock

// acquire locks every file, in one order for all processes.
func acquire(ctx context.Context, paths []string) (locks, error) {
	var names []string
	anyExists := false
	for _, path := range paths {
		info, err := os.Stat(path)
		if anyExists = anyExists || err == nil; err != nil || info.Mode().IsRegular() {
			names = append(names, kubelock.Names(path)...)
		}
	}
	if !anyExists {
		// If this fails, so does the write, with the better message.
		_ = os.MkdirAll(filepath.Dir(kubeconfig.Target(paths[len(paths)-1])), 0o700)
	}
	slices.Sort(names)

	var held locks
	for _, name := range slices.Compact(names) {
		l, err := kubelock.Take(ctx, name)
		switch {
		case err == nil:
			held = append(held, l)
		case closedFolder(err, filepath.Dir(name)):
			// A shared file in such a folder can still be read, and cannot be replaced.
		default:
			held.release()
			if hint.Of(err) == "" && ctx.Err() == nil {
				err = hint.With(fmt.Errorf("cannot lock %s: %w", name, err),
					"check that %s has free space, and that its files are yours", filepath.Dir(name))
			}
			return nil, err
		}
	}
	return held, nil
}

// closedFolder reports whether err means that no file can be made in dir.
func closedFolder(err error, dir string) bool {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS) {
		return true
	}
	if !errors.Is(err, fs.ErrPermission) {
		return false
	}
	probe, err := os.CreateTemp(dir, ".kcm-probe-")
	if err == nil {
		_ = probe.Close()
		_ = disk.Remove(probe.Name())
	}
	return err != nil
}

func (held locks) release() {
	for _, l := range slices.Backward(held) {
		l.Release()
	}
}
