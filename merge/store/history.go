package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

const (
	logName = "log.json"

	causeFound   = "as kcm found it"
	causeOutside = "changed outside kcm"
)

// A history is the revisions of one file: a folder with a log, and each content
// in a file named by its hash. It is changed only under the kubeconfig's lock.
type history struct {
	Path      string   `json:"path"`
	Revisions []record `json:"revisions"`

	dir     string
	unsaved map[string][]byte // contents that are not on disk yet
	staged  []string          // files to remove if the change is given up
	dropped []string          // contents that the log may no longer name
}

var logFormat = stored.Format[history]{Version: 1}

type record struct {
	Number int `json:"number"`
	// ID is the number that the revision first had. Parent is the ID of the
	// revision that it changed, or 0.
	ID      int       `json:"id"`
	Parent  int       `json:"parent,omitempty"`
	Time    time.Time `json:"time"`
	Cause   string    `json:"cause,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Hash    string    `json:"hash"`
	Outline string    `json:"outline"`
	// Restored is the number of the revision that an undo made this one from, or 0.
	Restored int `json:"restored,omitempty"`
}

// openHistory reads a file's log. With renew, a damaged log is set aside, so that
// it does not stop every change.
func openHistory(path string, renew bool) (*history, error) {
	target := kubeconfig.Target(path)
	h := &history{Path: target, dir: historyDir(target), unsaved: map[string][]byte{}}
	log := filepath.Join(h.dir, logName)
	saved, err := logFormat.Read(log)
	if slices.ContainsFunc(saved.Revisions, func(r record) bool { return !filepath.IsLocal(r.Hash) }) {
		err = stored.ErrDamaged
	}
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist):
		h.Revisions = saved.Revisions
		return h, nil
	case errors.Is(err, stored.ErrNewer):
		return nil, hint.With(fmt.Errorf("%s was written by a newer kcm", log), "upgrade kcm")
	case !errors.Is(err, stored.ErrDamaged):
		return nil, err
	case renew:
		return h, disk.Rename(log, log+".damaged")
	}
	return nil, hint.With(fmt.Errorf("%s is damaged", log),
		"each other file in that folder is a whole revision, which you can copy back; the next change starts a new log")
}

func (h *history) latest() *record { return &h.Revisions[len(h.Revisions)-1] }

func (h *history) content(r record) ([]byte, error) {
	if data, ok := h.unsaved[r.Hash]; ok {
		return data, nil
	}
	data, err := bounded.File(filepath.Join(h.dir, r.Hash))
	if err != nil || kubeconfig.Hash(data) != r.Hash {
		return nil, hint.With(fmt.Errorf("revision %d is missing or damaged in %s", r.Number, h.dir), `choose another from "kcm history"`)
	}
	return data, nil
}

// size returns the length of a revision, or 0 if it is missing.
func (h *history) size(r record) int64 {
	if data, ok := h.unsaved[r.Hash]; ok {
		return int64(len(data))
	}
	info, err := os.Stat(filepath.Join(h.dir, r.Hash))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (h *history) setContent(r *record, data []byte) {
	h.dropped = append(h.dropped, r.Hash)
	r.Hash, r.Outline = kubeconfig.Hash(data), kubeconfig.Outline(data)
	h.unsaved[r.Hash] = data
}

func (h *history) add(data []byte, at time.Time, cause, summary string) {
	r := record{Number: 1, Time: at.UTC(), Cause: cause, Summary: summary}
	if len(h.Revisions) > 0 {
		r.Number, r.Parent = h.latest().Number+1, h.latest().ID
	}
	r.ID = r.Number
	h.setContent(&r, data)
	h.Revisions = append(h.Revisions, r)
}

// found adds a state that kcm did not write, and that the file took at the given
// time. A missing file counts as empty.
func (h *history) found(f merge.File, at time.Time) {
	if now := time.Now(); at.After(now) {
		at = now
	}
	if len(h.Revisions) == 0 {
		h.add(f.Data, at, causeFound, "")
		return
	}
	if !at.After(h.latest().Time) {
		at = h.latest().Time.Add(time.Nanosecond)
	}
	h.add(f.Data, at, causeOutside, "")
}

// observe makes the latest revision equal to the file, and reports whether that
// took a change. Switches since then are folded into it.
func (h *history) observe(f merge.File) bool {
	if len(h.Revisions) == 0 {
		h.found(f, changeTime(f.Path))
		return true
	}
	last, err := h.content(*h.latest())
	switch same := h.latest().Hash == kubeconfig.Hash(f.Data); {
	case same && err == nil:
		return false
	case same || err == nil && kubeconfig.OnlySwitched(last, f.Data):
		h.setContent(h.latest(), f.Data)
	default:
		h.found(f, changeTime(f.Path))
	}
	return true
}

// promote gives an old revision the next number, as "kubectl rollout undo" does.
func (h *history) promote(number int, data []byte, at time.Time) {
	i := h.find(number)
	r := h.Revisions[i]
	r.Number, r.Time, r.Restored = h.latest().Number+1, at.UTC(), number
	h.setContent(&r, data)
	h.Revisions = append(slices.Delete(h.Revisions, i, i+1), r)
}

func (h *history) find(number int) int {
	return slices.IndexFunc(h.Revisions, func(r record) bool { return r.Number == number })
}

// parent returns the position of the revision that r changed, or -1.
func (h *history) parent(r record) int {
	return slices.IndexFunc(h.Revisions, func(other record) bool { return other.ID == r.Parent })
}

// trim keeps the latest revision and limit old ones.
func (h *history) trim(limit int) {
	for len(h.Revisions)-1 > max(limit, 0) {
		h.dropped, h.Revisions = append(h.dropped, h.Revisions[0].Hash), h.Revisions[1:]
	}
}

func (h *history) names(hash string) bool {
	return slices.ContainsFunc(h.Revisions, func(r record) bool { return r.Hash == hash })
}

func (h *history) save() error {
	defer h.discard()
	if err := h.stage(); err != nil {
		return err
	}
	return h.publish()
}

// stage writes all but the last step, which needs no space.
func (h *history) stage() (err error) {
	defer func() {
		if err != nil {
			h.discard()
		}
	}()
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	temp := filepath.Join(h.dir, "content.tmp")
	for hash, data := range h.unsaved {
		path := filepath.Join(h.dir, hash)
		there, err := bounded.File(path)
		if !h.names(hash) || err == nil && kubeconfig.Hash(there) == hash {
			continue
		}
		if err := writeNew(temp, nil, data); err != nil {
			return err
		}
		if err := disk.Rename(temp, path); err != nil {
			return err
		}
		h.staged = append(h.staged, path)
	}
	data, err := logFormat.Encode(*h)
	if err != nil {
		return err
	}
	h.staged = append(h.staged, filepath.Join(h.dir, logName+".tmp"))
	return writeNew(filepath.Join(h.dir, logName+".tmp"), nil, data)
}

func (h *history) publish() error {
	if err := disk.Rename(filepath.Join(h.dir, logName+".tmp"), filepath.Join(h.dir, logName)); err != nil {
		return err
	}
	flushFolder(h.dir)
	for _, hash := range h.dropped {
		if hash != "" && !h.names(hash) {
			_ = disk.Remove(filepath.Join(h.dir, hash)) // a purge removes what is left
		}
	}
	h.staged, h.dropped = nil, nil
	clear(h.unsaved)
	return nil
}

func (h *history) discard() {
	for _, path := range h.staged {
		_ = disk.Remove(path)
	}
	h.staged = nil
}
