package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// Use makes a context the current one, and returns the one that was. It makes
// no revision.
func (s *Store) Use(ctx context.Context, name string) (previous string, err error) {
	_, err = s.change(ctx, false, s.readWhole, func(files []merge.File) (Result, error) {
		view := make(index.View, len(files))
		for i, f := range files {
			if f.Missing {
				view[i], err = index.Open(f.Path)
			} else {
				view[i], err = index.Of(f.Path, f.Data)
			}
			if err != nil {
				return Result{}, err
			}
		}
		if _, err := view.Need(name); err != nil {
			return Result{}, err
		}
		previous = view.Current()
		// The plan would write this one value in this one file; a test holds the two together.
		if home := kubeconfig.Home(files, func(f merge.File) bool { return f.Missing }); name != "" {
			// The two flushes can overlap: a switch destroys nothing that the history needs.
			var noticing sync.WaitGroup
			outline, changed := view[home].Outline(), changeTime(files[home].Path)
			noticing.Go(func() { s.notice(files[home], outline, changed) })
			defer noticing.Wait()
			if previous == name {
				return Result{}, nil
			}
			if pieces, written := view[home].Switch(files[home].Data, name); pieces != nil {
				err := replace(ctx, files[home], pieces...)
				if err == nil {
					written()
				}
				return Result{}, err
			}
			noticing.Wait()
		}
		return s.applySwitch(ctx, files, func(p *merge.Plan) error { return p.Use(name) })
	})
	return previous, err
}

// Switch is [Store.Update] for a plan that only changes the current context or a
// namespace. It makes no revision.
func (s *Store) Switch(ctx context.Context, build func(*merge.Plan) error) (Result, error) {
	return s.change(ctx, false, s.readWhole, func(files []merge.File) (Result, error) { return s.applySwitch(ctx, files, build) })
}

func (s *Store) applySwitch(ctx context.Context, files []merge.File, build func(*merge.Plan) error) (Result, error) {
	result, err := plan(files, build)
	if err != nil {
		return result, err
	}
	for _, w := range result.Writes {
		outline := kubeconfig.Outline(w.Data)
		s.notice(w.File, outline, changeTime(w.Path))
		saveIndex := index.Prepare(w.Path, w.New)
		if err := replace(ctx, w.File, w.New); err != nil {
			return result, err
		}
		saveIndex()
		// Among anchors a switch changes other lines too, and must not later pass
		// for another tool's change.
		if h := unseen(w.Path, kubeconfig.Outline(w.New)); h != nil && len(h.Revisions) > 0 && h.latest().Outline == outline {
			h.setContent(h.latest(), w.New)
			_ = h.save()
		}
	}
	return result, nil
}

// Remember saves a revision of each file that another tool has changed, so that
// it can be brought back even if kcm never writes to it. It costs little when
// there is none.
func (s *Store) Remember(ctx context.Context) error {
	view, err := index.Load(s.paths)
	if err != nil || !slices.ContainsFunc(view, func(f *index.File) bool { return !f.Missing && unseen(f.Path, f.Outline()) != nil }) {
		return err
	}
	_, err = s.change(ctx, false, s.readWhole, func(files []merge.File) (Result, error) {
		for _, f := range files {
			s.notice(f, kubeconfig.Outline(f.Data), changeTime(f.Path))
		}
		return Result{}, nil
	})
	return err
}

// unseen returns a file's history if that has nothing like the file on top.
func unseen(path, outline string) *history {
	h, err := openHistory(path, false)
	if err != nil || len(h.Revisions) > 0 && h.latest().Outline == outline {
		return nil
	}
	return h
}

// notice records what another tool changed. A switch destroys nothing, so it goes
// ahead even where no history can be kept.
func (s *Store) notice(f merge.File, outline string, changed time.Time) {
	if h := unseen(f.Path, outline); h != nil && len(f.Data) > 0 && regular(f.Path) {
		h.found(f, changed)
		h.trim(s.HistoryLimit)
		_ = h.save()
	}
}
