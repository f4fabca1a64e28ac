// Package store applies plans to kubeconfig files. It is the only writer of them.
//
// A change takes kubectl's lock, reads the files, plans, saves a revision, and
// replaces each file in one step. A crash or a full disk leaves the old file or
// the new one. If a tool that ignores the lock writes in between, the plan is
// made again. A file that such a tool has half written is never replaced or saved.
//
// Revisions are kept in $XDG_STATE_HOME/kcm, and an index in $XDG_CACHE_HOME/kcm.
package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Store is a list of kubeconfig files.
type Store struct {
	// HistoryLimit is how many old revisions of each file are kept.
	HistoryLimit int
	// Review, if set, may amend or refuse the plan of each Update and Undo. before
	// is what kubectl saw until then, as a [merge.Plan.View].
	Review func(before *api.Config, plan *merge.Plan) error

	paths []string
}

// New returns the store of the given files, in the order of KUBECONFIG. With none,
// it is that of $KUBECONFIG, or else of ~/.kube/config.
func New(paths ...string) *Store {
	if len(paths) == 0 {
		paths = filepath.SplitList(os.Getenv("KUBECONFIG"))
	}
	return &Store{HistoryLimit: 50, paths: kubeconfig.Files(paths...)}
}

// Paths returns the files' absolute paths.
func (s *Store) Paths() []string { return append([]string(nil), s.paths...) }

// Contexts describes the contexts, sorted by name. It parses a file only if that
// has changed.
func (s *Store) Contexts() ([]merge.Context, error) {
	view, err := index.Load(s.paths)
	if err != nil {
		return nil, err
	}
	return view.Contexts()
}

// Options are common to all changes.
type Options struct {
	// Cause is shown in the history. It must hold no secret.
	Cause string
	// DryRun plans the change and writes nothing.
	DryRun bool
}

// A Result is what a change did, or in a dry run would do.
type Result struct {
	Changes []merge.Change
	// Writes is empty if the files were already as wanted.
	Writes []merge.Write
	// Current is the current context afterwards.
	Current string
	// Warnings are what the user should know although the change went ahead.
	Warnings []error
}

// Update applies the plan that build makes, as one revision of each file that
// changes. build may be called again with a new plan, and runs under the lock,
// so it must not wait for the network or the user.
func (s *Store) Update(ctx context.Context, o Options, build func(*merge.Plan) error) (Result, error) {
	return s.change(ctx, o.DryRun, s.readWhole, func(files []merge.File) (Result, error) {
		result, err := plan(files, s.reviewed(build))
		if err != nil || o.DryRun {
			return result, err
		}
		return result, s.commit(ctx, files, result.Writes, func(h *history, w merge.Write, now time.Time) {
			// A sync that is told to switch may find nothing else to do.
			if result.Current != "" && h.latest().Outline == kubeconfig.Outline(w.New) && kubeconfig.OnlySwitched(w.Data, w.New) {
				h.setContent(h.latest(), w.New)
			} else {
				h.add(w.New, now, o.Cause, summarise(withRenames(w.Changes(), result.Changes)))
			}
		})
	})
}

// reviewed returns build followed by the store's Review.
func (s *Store) reviewed(build func(*merge.Plan) error) func(*merge.Plan) error {
	if s.Review == nil {
		return build
	}
	return func(p *merge.Plan) error {
		before, _ := p.View() // an unreadable file counts as empty
		if err := build(p); err != nil {
			return err
		}
		return s.Review(before, p)
	}
}

func plan(files []merge.File, build func(*merge.Plan) error) (Result, error) {
	p := merge.NewPlan(files)
	if err := build(p); err != nil {
		return Result{}, err
	}
	writes, err := p.Writes()
	return Result{Changes: p.Changes(), Writes: writes, Current: p.Current(), Warnings: exposures(writes)}, err
}

// errMoved says that a file changed between reading it and replacing it.
var errMoved = errors.New("another program keeps changing it")

const maxAttempts = 8

// change runs attempt on the files under the lock, and again if they move.
func (s *Store) change(ctx context.Context, dryRun bool, read reading, attempt func([]merge.File) (Result, error)) (Result, error) {
	if !dryRun {
		locks, err := acquire(ctx, s.paths)
		if err != nil {
			return Result{}, err
		}
		defer locks.release()
	}
	for n := 1; ; n++ {
		files, err := read(ctx)
		if err != nil {
			return Result{}, err
		}
		result, err := attempt(files)
		switch {
		case err == nil:
			return result, nil
		case !errors.Is(err, errMoved):
			return Result{}, err
		case n == maxAttempts:
			return Result{}, hint.With(err, "wait for that program to finish, then try again")
		}
		time.Sleep(time.Duration(n) * 5 * time.Millisecond)
	}
}
