package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/host/stored"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/merge"
)

// lossMemory is how long a loss is reported. After that it was probably meant.
const lossMemory = 14 * 24 * time.Hour

// A Loss says that another tool removed most contexts of a file, and that they are
// still missing. It is an error, so that it can be shown as one.
type Loss struct {
	File string
	// Revision is the last that had them.
	Revision int
	// Lost of the Had contexts in that revision are missing.
	Lost, Had int

	remedy string
}

func (l *Loss) Error() string {
	return fmt.Sprintf("another tool removed %d of the %s in %s", l.Lost, text.Count(l.Had, "context"), l.File)
}

// Hint returns the remedy.
func (l *Loss) Hint() string { return l.remedy }

// Losses returns the latest loss of each file. It writes nothing, and finds none
// while a file is unreadable or being written.
func (s *Store) Losses() []*Loss {
	view, all := s.historiesAtAGlance()
	var losses []*Loss
	for _, h := range all {
		if loss := h.loss(view); loss != nil {
			losses = append(losses, s.withRemedy(loss, h))
		}
	}
	return losses
}

// NewLoss returns a *[Loss] that no call has returned before, or nil. It looks at
// another tool's latest change only, and parses that at most once, so a prompt can call it.
func (s *Store) NewLoss() error {
	view, all := s.historiesAtAGlance()
	for _, h := range all {
		for i, r := range slices.Backward(h.Revisions) {
			if r.Cause != causeOutside {
				continue
			}
			if h.mayHaveLost(r) && h.firstLook(r) {
				if loss := h.lossAt(i, view); loss != nil {
					return s.withRemedy(loss, h)
				}
			}
			break
		}
	}
	return nil
}

// historiesAtAGlance is [histories] for a caller that must not wait or parse.
func (s *Store) historiesAtAGlance() (index.View, []*history) {
	view, err := index.Load(s.paths)
	if err != nil {
		return nil, nil
	}
	var all []*history
	for _, indexed := range view {
		h, err := openHistory(indexed.Path, false)
		if err != nil || len(h.Revisions) == 0 {
			continue
		}
		if h.latest().Outline != indexed.Outline() {
			if kubeconfig.BeingWritten(indexed.Path) {
				continue
			}
			f, err := readFile(indexed.Path)
			if err != nil || !f.Missing && kubeconfig.Outline(f.Data) != indexed.Outline() {
				continue
			}
			if h.latest().Outline != kubeconfig.Outline(f.Data) {
				h.found(f, changeTime(f.Path))
			}
		}
		h.Path = indexed.Path
		all = append(all, h)
	}
	return view, all
}

func (s *Store) withRemedy(loss *Loss, h *history) *Loss {
	command := "kcm undo --keep-new"
	if len(s.paths) > 1 || h.find(loss.Revision) != len(h.Revisions)-2 {
		command += fmt.Sprint(" --to-revision ", loss.Revision)
	}
	if len(s.paths) > 1 {
		command += " --kubeconfig " + text.Path(loss.File)
	}
	loss.remedy = fmt.Sprintf(`run "%s" to bring them back and keep what is new`, command)
	return loss
}

// A look names the revision that [Store.NewLoss] last examined.
type look struct {
	ID      int    `json:"id"`
	Outline string `json:"outline"`
}

var lookFormat = stored.Format[look]{Version: 1}

// firstLook notes that a revision has been looked at, and reports whether that is news.
func (h *history) firstLook(r record) bool {
	path, now := filepath.Join(h.dir, "examined.json"), look{r.ID, r.Outline}
	if last, err := lookFormat.Read(path); err == nil && last == now {
		return false
	}
	_ = lookFormat.SaveUnflushed(path, now) // at worst the loss is reported again
	return true
}

// loss returns the latest loss whose contexts are not in the view, or nil.
func (h *history) loss(now index.View) *Loss {
	for i, r := range slices.Backward(h.Revisions) {
		if !h.mayHaveLost(r) {
			continue
		}
		if loss := h.lossAt(i, now); loss != nil {
			return loss
		}
	}
	return nil
}

// mayHaveLost spares the parsing of large revisions that have hardly shrunk.
func (h *history) mayHaveLost(r record) bool {
	parent := h.parent(r)
	if r.Cause != causeOutside || parent < 0 || time.Since(r.Time) > lossMemory {
		return false
	}
	was := h.size(h.Revisions[parent])
	return was < 32<<10 || h.size(r) < was*3/4
}

// lossAt returns what revision i lost, unless an undo has since brought that back.
func (h *history) lossAt(i int, now index.View) *Loss {
	r := h.Revisions[i]
	at := h.parent(r)
	parent := h.Revisions[at]
	if at > i || slices.ContainsFunc(h.Revisions[i+1:], func(later record) bool { return later.Restored == parent.Number }) {
		return nil
	}
	had := h.contexts(parent)
	present, err := now.Contexts()
	if err != nil {
		return nil
	}
	most := func(lost []merge.Context) bool { return len(lost) > 1 && 2*len(lost) > len(had) }
	lost := missing(had, present)
	if most(lost) {
		lost = missing(lost, h.contexts(r))
	}
	if !most(lost) {
		return nil
	}
	return &Loss{File: h.Path, Revision: parent.Number, Lost: len(lost), Had: len(had)}
}

// contexts returns none for a revision that is damaged or unreadable.
func (h *history) contexts(r record) []merge.Context {
	data, err := h.content(r)
	if err != nil {
		return nil
	}
	config, err := kubeconfig.Load(h.Path, data)
	if err != nil {
		return nil
	}
	contexts, _ := index.Describe(config).Contexts() // a described view reads no file
	return contexts
}

// missing returns the contexts of before that after lacks, or has without their
// credential. One that has only been renamed, or given another user, is not missing.
func missing(before, after []merge.Context) []merge.Context {
	type key struct{ server, name, user string }
	hasCredential := map[key]bool{}
	for _, c := range after {
		hasCredential[key{server: c.Server, name: c.Name}] = c.Auth != ""
		hasCredential[key{server: c.Server, user: c.User}] = c.Auth != ""
	}
	return slices.DeleteFunc(slices.Clone(before), func(c merge.Context) bool {
		there := func(k key) bool {
			credential, found := hasCredential[k]
			return found && (credential || c.Auth == "")
		}
		return there(key{server: c.Server, name: c.Name}) || there(key{server: c.Server, user: c.User})
	})
}
