package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A note adds a write to its file's history.
type note func(h *history, w merge.Write, now time.Time)

// commit saves each file's present state, then replaces those that change. All that
// can run out of space happens before the first one is replaced.
func (s *Store) commit(ctx context.Context, files []merge.File, writes []merge.Write, add note) error {
	if len(writes) == 0 {
		return nil
	}
	var (
		staged    []*staging
		histories []*history
		indexes   []func()
	)
	defer func() {
		for _, st := range staged {
			st.discard()
		}
		for _, h := range histories {
			h.discard()
		}
	}()
	for _, w := range writes {
		st, err := stage(w.File, w.New)
		if err != nil && len(writes) > 1 && kubeconfig.OnlySwitched(w.Data, w.New) {
			return hint.With(err, `its current-context would take over; first choose a context that stays with "kcm use NAME", or %s`, hint.Of(err))
		} else if err != nil {
			return err
		}
		staged = append(staged, st)
		indexes = append(indexes, index.Prepare(w.Path, w.New))
		h, err := openObserved(w.File)
		if err != nil {
			return noHistory(w.Path, err)
		}
		histories = append(histories, h)
	}
	now := timeAfter(slices.Concat(histories, s.noticeOthers(files, writes)))
	for i, h := range histories {
		add(h, writes[i], now)
		h.trim(s.HistoryLimit)
		if err := h.stage(); err != nil {
			return noHistory(writes[i].Path, err)
		}
	}
	if err := replaceAll(ctx, staged...); err != nil {
		return err
	}
	for i, h := range histories {
		// If this fails, the next change finds the new file and records it then.
		_ = h.publish()
		indexes[i]()
	}
	return nil
}

// openObserved returns a file's history, saved with the file's present state on top.
func openObserved(f merge.File) (*history, error) {
	h, err := openHistory(f.Path, true)
	if err != nil || !h.observe(f) {
		return h, err
	}
	return h, h.save()
}

func noHistory(path string, err error) error {
	remedy := cmp.Or(hint.Of(err), "free some space, or set XDG_STATE_HOME to a folder that kcm can write")
	if errors.Is(err, fs.ErrPermission) {
		remedy = "make " + xdg.State() + " and all in it yours again; a kcm that ran as root may have left files there"
	}
	return hint.With(fmt.Errorf("%s was left as it is, because its history cannot be saved: %w", path, err), "%s", remedy)
}

// noticeOthers records what other tools did to the files that a change leaves alone,
// so that undo knows it to have happened first. It returns their histories.
func (s *Store) noticeOthers(files []merge.File, writes []merge.Write) []*history {
	var others []*history
	for _, f := range files {
		if slices.ContainsFunc(writes, func(w merge.Write) bool { return w.Path == f.Path }) {
			continue
		}
		h, err := openHistory(f.Path, false)
		if err != nil || len(h.Revisions) == 0 {
			continue
		}
		if h.latest().Outline != kubeconfig.Outline(f.Data) && h.observe(f) {
			h.trim(s.HistoryLimit)
			_ = h.save() // the change does not depend on it
		}
		others = append(others, h)
	}
	return others
}

// timeAfter returns the present, or if the clock has been set back, a time that is
// later than every revision.
func timeAfter(all []*history) time.Time {
	now := time.Now()
	for _, h := range all {
		if last := h.latest(); !now.After(last.Time) {
			now = last.Time.Add(time.Nanosecond)
		}
	}
	return now
}

// replaceAll replaces every file, or leaves all as they were.
func replaceAll(ctx context.Context, staged ...*staging) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, st := range staged {
		if err := st.unmoved(); err != nil {
			return err
		}
	}
	var err error
	for _, st := range staged {
		if err == nil {
			err = st.replace()
		}
	}
	for _, st := range staged {
		if err == nil {
			err = st.unmissed()
		}
	}
	if err != nil {
		for _, st := range staged {
			err = errors.Join(err, st.putBack())
		}
	}
	return err
}
