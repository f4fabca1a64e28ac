package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// UndoOptions say what [Store.Undo] brings back.
type UndoOptions struct {
	// Cause is used only with KeepNew: a restored revision keeps its own.
	Options
	// ToRevision is the revision to restore. Zero means the one before the latest
	// change, in each file that this change touched.
	ToRevision int
	// KeepNew also keeps the entries that were added since. Without ToRevision it
	// also makes good each [Loss], whatever has changed since then.
	KeepNew bool
}

// Undo brings back an earlier revision, even of a file that is missing or
// unreadable, and returns which. The state that it replaces becomes a revision.
// The result's changes are the contexts that came back, changed or went.
// A file that is too large to be a revision is renamed, and a warning says so.
func (s *Store) Undo(ctx context.Context, o UndoOptions) (Result, []Revision, error) {
	var restored []Revision
	result, err := s.change(ctx, o.DryRun, s.readForRecovery, func(files []merge.File) (Result, error) {
		all, err := histories(files)
		if err != nil {
			return Result{}, err
		}
		targets, err := undoTargets(all, o.ToRevision)
		if err != nil {
			return Result{}, err
		}
		if o.KeepNew && o.ToRevision == 0 {
			targets = s.withLosses(targets, all)
		}
		restored = nil
		numbers := map[string]int{}
		for _, t := range targets {
			restored, numbers[t.Path] = append(restored, t.describe(t.record)), t.Number
		}
		result, err := s.planUndo(files, targets, o.KeepNew)
		if err != nil || o.DryRun {
			return result, err
		}
		err = s.commitUndo(ctx, files, &result, func(h *history, w merge.Write, now time.Time) {
			if o.KeepNew || h.find(numbers[w.Path]) < 0 {
				h.add(w.New, now, o.Cause, summarise(w.Changes()))
				h.latest().Restored = numbers[w.Path]
			} else {
				h.promote(numbers[w.Path], w.New, now)
			}
		})
		return result, err
	})
	return result, restored, err
}

func (s *Store) planUndo(files []merge.File, targets []target, keepNew bool) (Result, error) {
	result, err := plan(files, s.reviewed(func(p *merge.Plan) error {
		for _, t := range targets {
			data, err := t.content(t.record)
			if err != nil {
				return err
			}
			if err := p.Restore(merge.File{Path: t.Path, Data: data}, keepNew); err != nil {
				return err
			}
		}
		return nil
	}))
	var seen []merge.Change
	for _, w := range result.Writes {
		seen = append(seen, w.Changes()...)
	}
	result.Changes = withRenames(seen, result.Changes)
	return result, err
}

// commitUndo is commit that first moves aside each file that is too large.
func (s *Store) commitUndo(ctx context.Context, files []merge.File, result *Result, add note) (err error) {
	for _, w := range result.Writes {
		if !w.Missing || !tooLarge(w.Path) {
			continue
		}
		aside, failure := setAside(w.Path)
		if failure != nil {
			return failure
		}
		defer func() {
			if err != nil && !regular(w.Path) {
				err = errors.Join(err, disk.Rename(aside, kubeconfig.Target(w.Path)))
			}
		}()
		warning := fmt.Errorf("%s was too large to keep as a revision, and is now %s", w.Path, aside)
		result.Warnings = append(result.Warnings, hint.With(warning, "delete that file once you have no need of it"))
	}
	return s.commit(ctx, files, result.Writes, add)
}

// withLosses adds the revision before each loss. kcm may have changed the file
// since, without knowing that most of it was gone.
func (s *Store) withLosses(targets []target, all []*history) []target {
	view, err := index.Load(s.paths)
	if err != nil {
		return targets
	}
	for _, h := range all {
		loss := h.loss(view)
		if loss != nil && !slices.ContainsFunc(targets, func(t target) bool { return t.history == h && t.Number == loss.Revision }) {
			targets = append(targets, target{h, h.Revisions[h.find(loss.Revision)]})
		}
	}
	return targets
}

type target struct {
	*history
	record
}

func undoTargets(all []*history, number int) ([]target, error) {
	if number != 0 {
		h, err := holder(all, number)
		if err != nil {
			return nil, err
		}
		return []target{{h, h.Revisions[h.find(number)]}}, nil
	}
	var targets []target
	if len(all) > 0 {
		newest := slices.MaxFunc(all, func(a, b *history) int { return a.latest().Time.Compare(b.latest().Time) }).latest().Time
		for _, h := range all {
			if h.latest().Time.Equal(newest) && len(h.Revisions) > 1 {
				targets = append(targets, target{h, h.Revisions[len(h.Revisions)-2]})
			}
		}
	}
	if len(targets) == 0 {
		return nil, hint.With(errors.New("there is no earlier revision to go back to"),
			"kcm keeps one whenever it changes a kubeconfig or switches context, up to revisionHistoryLimit")
	}
	return targets, nil
}
