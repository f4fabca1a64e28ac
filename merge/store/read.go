package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// Read returns the files as they are now. It takes no lock.
func (s *Store) Read() ([]merge.File, error) {
	files := make([]merge.File, len(s.paths))
	for i, path := range s.paths {
		var err error
		if files[i], err = readFile(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func readFile(path string) (merge.File, error) {
	data, err := kubeconfig.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return merge.File{Path: path, Missing: true}, nil
	}
	return merge.File{Path: path, Data: data}, err
}

// A reading gives the files that a change starts from.
type reading func(context.Context) ([]merge.File, error)

// readWhole is Read that never returns a file which another program is part way
// through writing. It waits for that program, or fails.
func (s *Store) readWhole(ctx context.Context) ([]merge.File, error) {
	return s.readEach(ctx, awaitWhole)
}

// readForRecovery is readWhole in which a file that is too large counts as missing.
func (s *Store) readForRecovery(ctx context.Context) ([]merge.File, error) {
	return s.readEach(ctx, func(ctx context.Context, path string) (merge.File, error) {
		if tooLarge(path) && !kubeconfig.BeingWritten(path) {
			return merge.File{Path: path, Missing: true}, nil
		}
		return awaitWhole(ctx, path)
	})
}

func (s *Store) readEach(ctx context.Context, read func(context.Context, string) (merge.File, error)) ([]merge.File, error) {
	files := make([]merge.File, len(s.paths))
	for i, path := range s.paths {
		var err error
		if files[i], err = read(ctx, path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func tooLarge(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > kubeconfig.MaxSize
}

// awaitWhole waits for as long as the file grows. It gives up sooner than those who
// wait for the lock that it holds.
func awaitWhole(ctx context.Context, path string) (merge.File, error) {
	largest, grew := int64(-1), time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 32*time.Millisecond) {
		f, err := readIfWhole(path)
		if !errors.Is(err, kubeconfig.ErrBeingWritten) {
			return f, err
		}
		if info, err := os.Stat(path); err == nil && info.Size() > largest && info.Size() <= kubeconfig.MaxSize {
			largest, grew = info.Size(), time.Now()
		}
		if time.Since(grew) > kubelock.Patience/2 {
			remedy := "let that program finish, then try again"
			if runtime.GOOS != "windows" {
				remedy += fmt.Sprintf(`; "lsof %s" names it`, text.Path(path))
			}
			return f, hint.With(fmt.Errorf("%s was left as it is: %w", path, err), "%s", remedy)
		}
		select {
		case <-ctx.Done():
			return f, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// readIfWhole fails with [kubeconfig.ErrBeingWritten] if the file may be a fragment.
func readIfWhole(path string) (merge.File, error) {
	before, err := os.Stat(path)
	if err == nil && !before.Mode().IsRegular() {
		return readFile(path)
	}
	watch, err := kubeconfig.WatchFile(path)
	if err != nil {
		return merge.File{}, err
	}
	f, err := readFile(path)
	watch.Close()
	if err != nil || f.Missing {
		return f, err
	}
	if !watch.Sure && !isLatestRevision(f) && kubeconfig.BeingWritten(path) {
		return f, kubeconfig.ErrBeingWritten
	}
	// Where no lease held it back, a writer may have come and gone meanwhile.
	if !unchanged(path, before) || betweenAppends(f, time.Since(before.ModTime()).Abs()) {
		return f, kubeconfig.ErrBeingWritten
	}
	return f, nil
}

// unchanged reports whether path is still the file that was, with its size and time.
func unchanged(path string, was fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && was != nil && os.SameFile(now, was) && now.Size() == was.Size() && now.ModTime().Equal(was.ModTime())
}

func isLatestRevision(f merge.File) bool {
	h, err := openHistory(f.Path, false)
	return err == nil && len(h.Revisions) > 0 && h.latest().Outline == kubeconfig.Outline(f.Data)
}

// betweenAppends guesses whether a script that opens the file anew for each piece is
// still at work: the file changed a moment ago, and is less than it was.
func betweenAppends(f merge.File, age time.Duration) bool {
	if age > kubeconfig.Quiet {
		return false
	}
	h, err := openHistory(f.Path, false)
	if err != nil || len(h.Revisions) == 0 {
		return len(f.Data) == 0 && age < kubeconfig.Quiet/4
	}
	if int64(len(f.Data)) >= h.size(*h.latest()) {
		return false
	}
	indexed, err := index.Of(f.Path, f.Data)
	if err != nil {
		return true
	}
	if indexed.Outline() == h.latest().Outline {
		return false
	}
	if last, err := h.content(*h.latest()); err == nil && bytes.HasPrefix(last, f.Data) {
		return true
	}
	contexts, err := index.View{indexed}.Contexts()
	lacksEntry := func(c merge.Context) bool { return c.Server == "" || c.User != "" && c.Auth == "" }
	return err != nil || len(contexts) == 0 || slices.ContainsFunc(contexts, lacksEntry)
}

// setAside moves a file that is too large to be a revision, and returns its new path.
func setAside(path string) (string, error) {
	target := kubeconfig.Target(path)
	aside := text.FirstFree(target+".too-large", func(name string) bool {
		_, err := os.Lstat(name)
		return err == nil
	})
	if err := disk.Rename(target, aside); err != nil {
		return "", hint.With(fmt.Errorf("%s is too large to keep as a revision: %w", path, err),
			"move it out of %s, then try again", filepath.Dir(target))
	}
	return aside, nil
}
