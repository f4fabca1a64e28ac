package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/index"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/merge"
	"kcm/merge/store"
)

// A Keeper keeps pins in step with the real files.
type Keeper struct {
	// Store opens the files that entries are moved to.
	Store func(files []string) *store.Store
	// Renamed maps the old names of contexts to their new ones.
	Renamed map[string]string
	// Moved grows by each context that was moved out of an overlay.
	Moved []merge.Change
}

// Settle moves to the real files what other tools have added to p's overlay,
// follows what has happened to its context, and makes a deleted overlay again.
func (k *Keeper) Settle(ctx context.Context, p *Pin) error {
	if info, err := os.Stat(p.Path); err == nil && isUntouched(info) && p.Version != 0 {
		view, err := index.Load(p.Files)
		if err != nil {
			return err
		}
		next := Pin{Target: p.Target, Files: p.Files}
		if err := next.follow(view, k.Renamed); err != nil || next.Target == p.Target {
			return err
		}
	}
	return k.Change(ctx, p, func() {})
}

// Change is [Keeper.Settle] with an edit to p, which moves every program that
// uses this overlay.
func (k *Keeper) Change(ctx context.Context, p *Pin, edit func()) error {
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o700); err != nil {
		return err
	}
	lock, err := kubelock.Take(ctx, p.Path)
	if err != nil {
		return err
	}
	defer lock.Release()
	files := p.Files
	for range 5 {
		*p = *Load(p.Path)
		p.Files = files
		if err = k.rewrite(ctx, p, edit); !errors.Is(err, errMoved) {
			break
		}
	}
	return err
}

func (k *Keeper) rewrite(ctx context.Context, p *Pin, edit func()) error {
	data, info, err := readFilled(p.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && p.Version == 0:
		p.Drop("its pin was deleted")
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case len(data) > 0 && (!isUntouched(info) || p.Version == 0):
		if err := k.absorb(ctx, p, data, info.ModTime()); err != nil {
			return fmt.Errorf("what another tool added to %s stays there for now: %w", p.Path, err)
		}
	}
	// While the real files cannot be read, a deleted overlay must still come back.
	view, unreadable := index.Load(p.Files)
	if unreadable == nil {
		unreadable = p.follow(view, k.Renamed)
	}
	edit()
	return cmp.Or(p.write(view, data), unreadable)
}

// readFilled waits a moment for a file that its writer has only just truncated.
func readFilled(path string) ([]byte, fs.FileInfo, error) {
	for try := 0; ; try++ {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, nil, err
		}
		info, err := os.Stat(path)
		if err != nil || len(data) > 0 || try == 10 {
			return data, info, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// follow points p at what its context is called now, or nowhere if that is gone
// or has become another cluster.
func (p *Pin) follow(view index.View, renamed map[string]string) error {
	if p.Context == "" {
		return nil
	}
	e, ok, err := view.Find(cmp.Or(renamed[p.Context], p.Context))
	switch now := At(e, p.Namespace); {
	case err != nil:
		return err
	case ok && p.sameCluster(now):
		p.Target = now
		p.Steps.Rename(renamed)
	case slices.ContainsFunc(p.Files, beingWritten):
	case ok:
		p.Drop(fmt.Sprintf("context %q now leads to another cluster", p.Context))
	default:
		p.Drop(fmt.Sprintf("context %q is gone", p.Context))
	}
	return nil
}

// beingWritten reports a file that kubectl has truncated and is about to fill.
func beingWritten(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0 && time.Since(info.ModTime()).Abs() < 250*time.Millisecond
}
