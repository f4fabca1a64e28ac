package store

import (
	"context"
	"errors"
	"slices"
	"time"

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
	// KeepNew also keeps the entries that were added since.
	KeepNew bool
}

// Undo brings back an earlier revision, even of a file that is missing or
// unreadable, and returns which. The state that it replaces becomes a revision.
// The result's changes are the contexts that came back, changed or went.
func (s *Store) Undo(ctx context.Context, o UndoOptions) (Result, []Revision, error) {
	var restored []Revision
	result, err := s.change(ctx, o.DryRun, func(files []merge.File) (Result, error) {
		all, err := histories(files)
		if err != nil {
			return Result{}, err
		}
		targets, err := undoTargets(all, o.ToRevision)
		if err != nil {
			return Result{}, err
		}
		restored = nil
		numbers := map[string]int{}
		result, err := plan(files, s.reviewed(func(p *merge.Plan) error {
			for _, t := range targets {
				data, err := t.content(t.record)
				if err != nil {
					return err
				}
				if err := p.Restore(merge.File{Path: t.Path, Data: data}, o.KeepNew); err != nil {
					return err
				}
				restored, numbers[t.Path] = append(restored, t.describe(t.record)), t.Number
			}
			return nil
		}))
		for _, w := range result.Writes {
			result.Changes = append(result.Changes, w.Changes()...)
		}
		if err != nil || o.DryRun {
			return result, err
		}
		return result, s.commit(ctx, result.Writes, func(h *history, w merge.Write, now time.Time) {
			if o.KeepNew || h.find(numbers[w.Path]) < 0 {
				h.add(w.New, now, o.Cause, summarise(w.Changes()))
			} else {
				h.promote(numbers[w.Path], w.New, now)
			}
		})
	})
	return result, restored, err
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
