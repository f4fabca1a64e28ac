package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Revision is one state of one file.
type Revision struct {
	Number int       `json:"revision"`
	File   string    `json:"file"`
	Time   time.Time `json:"time"`
	// Summary says which contexts the revision changed.
	Summary string `json:"summary"`
	Cause   string `json:"cause"`
	// Restored is the number of the revision that an undo made this one from, or 0.
	Restored int `json:"restored,omitempty"`
}

// histories returns the history of each file that has one, with the file's
// present state on top. Nothing is saved.
func histories(files []merge.File) ([]*history, error) {
	var (
		all, unrecorded []*history
		newest          time.Time
	)
	for _, f := range files {
		h, err := openHistory(f.Path, false)
		if err != nil {
			return nil, err
		}
		if len(h.Revisions) == 0 {
			continue
		}
		recorded := *h.latest()
		if recorded.Time.After(newest) {
			newest = recorded.Time
		}
		h.observe(f)
		if h.latest().Number > recorded.Number {
			unrecorded = append(unrecorded, h)
		}
		// The file as it was found is no change, and nothing to go back from.
		if h.latest().Number > 1 {
			h.Path = f.Path
			all = append(all, h)
		}
	}
	// A change records the state of every listed file, so one that is not recorded came
	// later, unless it clearly did not. File times lag by a tick, and clocks get set back.
	const tick = 20 * time.Millisecond
	for _, h := range unrecorded {
		at := &h.latest().Time
		if !at.After(newest) && (newest.Sub(*at) < tick || newest.After(time.Now())) {
			*at = newest.Add(time.Nanosecond)
		}
	}
	return all, nil
}

// History returns the revisions of each file in turn, oldest first. A change that
// another tool has made since is the last.
func (s *Store) History() ([]Revision, error) {
	files, err := s.readForRecovery(context.Background())
	if err != nil {
		return nil, err
	}
	all, err := histories(files)
	var revisions []Revision
	for _, h := range all {
		for _, r := range h.Revisions {
			revisions = append(revisions, h.describe(r))
		}
	}
	return revisions, err
}

func (h *history) describe(r record) Revision {
	if r.Summary == "" {
		r.Summary = h.summary(r)
	}
	return Revision{r.Number, h.Path, r.Time, r.Summary, r.Cause, r.Restored}
}

// summary is worked out on demand for states that kcm did not write, so that
// recording one costs no parsing.
func (h *history) summary(r record) string {
	w, hasParent, err := h.change(r)
	if err != nil {
		return "damaged"
	}
	config, err := kubeconfig.Load(h.Path, w.New)
	switch {
	case err != nil:
		return "unreadable"
	case len(w.New) == 0:
		return "empty or missing"
	case !hasParent:
		return text.Count(len(config.Contexts), "context")
	}
	return summarise(w.Changes())
}

// change returns a revision as a write over the one it was made from, if that is
// still kept, or else over nothing.
func (h *history) change(r record) (w merge.Write, hasParent bool, err error) {
	w.Path = h.Path
	if w.New, err = h.content(r); err != nil {
		return w, false, err
	}
	if i := h.parent(r); i >= 0 {
		w.Data, err = h.content(h.Revisions[i])
		hasParent = err == nil
	}
	return w, hasParent, nil
}

// withRenames joins each removal and addition that the plan knows to be a rename.
func withRenames(seen, planned []merge.Change) []merge.Change {
	position := map[merge.Change]int{}
	for i, c := range seen {
		position[c] = i
	}
	joined := map[merge.Change]bool{}
	for _, c := range planned {
		removal := merge.Change{Action: merge.Removed, Context: c.Was}
		_, removed := position[removal]
		to, added := position[merge.Change{Action: merge.Added, Context: c.Context}]
		if c.Was != "" && removed && added && !joined[removal] {
			seen[to], joined[removal] = merge.Change{Action: merge.Renamed, Context: c.Context, Was: c.Was}, true
		}
	}
	return slices.DeleteFunc(seen, func(c merge.Change) bool { return joined[c] })
}

func summarise(changes []merge.Change) string {
	var parts []string
	for _, action := range []merge.Action{merge.Added, merge.Updated, merge.Renamed, merge.Removed} {
		var names []string
		for _, c := range changes {
			if c.Action == action && c.Was != "" {
				names = append(names, c.Was+" to "+c.Context)
			} else if c.Action == action {
				names = append(names, c.Context)
			}
		}
		if len(names) > 2 {
			parts = append(parts, fmt.Sprintf("%s %d contexts", action, len(names)))
		} else if len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", action, strings.Join(names, ", ")))
		}
	}
	if len(parts) == 0 {
		return "no context changed"
	}
	return strings.Join(parts, "; ")
}

// Revision returns a revision and the change that made it.
func (s *Store) Revision(number int) (Revision, merge.Write, error) {
	files, err := s.readForRecovery(context.Background())
	if err != nil {
		return Revision{}, merge.Write{}, err
	}
	all, err := histories(files)
	if err != nil {
		return Revision{}, merge.Write{}, err
	}
	h, err := holder(all, number)
	if err != nil {
		return Revision{}, merge.Write{}, err
	}
	r := h.Revisions[h.find(number)]
	w, _, err := h.change(r)
	return h.describe(r), w, err
}

// holder returns the one history that has a revision of this number.
func holder(all []*history, number int) (*history, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(h *history) bool { return h.find(number) < 0 })
	switch len(all) {
	case 0:
		return nil, hint.With(fmt.Errorf("there is no revision %d in the history", number), `run "kcm history" to see those that are kept`)
	case 1:
		return all[0], nil
	}
	return nil, hint.With(fmt.Errorf("both %s and %s have a revision %d", all[0].Path, all[1].Path, number),
		"name the file with --kubeconfig")
}

// Purge deletes every revision of the files, and returns how many there were.
func (s *Store) Purge(ctx context.Context, dryRun bool) (count int, err error) {
	locks, err := acquire(ctx, s.paths)
	if err != nil {
		return 0, err
	}
	defer locks.release()
	for _, path := range s.paths {
		if h, err := openHistory(path, false); err == nil {
			count += len(h.Revisions)
		}
		if !dryRun {
			if err := disk.RemoveAll(historyDir(kubeconfig.Target(path))); err != nil {
				return count, err
			}
		}
	}
	return count, nil
}
