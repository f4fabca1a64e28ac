// Package keeper writes pins, and keeps them in step with the real files.
//
// Other tools write to a pin as to any kubeconfig. The keeper carries each such edit to
// the real files, which end up as they would if the tool had written to them; only the
// context and the namespace stay with the terminal. An edit is never overwritten until
// it has been carried or set aside.
//
// It never takes kubectl's lock on a pin, because kubectl fails if it meets one.
package keeper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Keeper works on pins for one command.
type Keeper struct {
	// Settings, if set, returns those of this process, which then need not be read again.
	Settings func() (*settings.Settings, error)
	// Review, if set, is that of the store through which edits are carried.
	Review func(before *api.Config, plan *merge.Plan) error
	// Carried grows by each change that has reached the real files.
	Carried []merge.Change
}

// settings returns those of a pin's own terminal.
func (k *Keeper) settings(p *pin.Pin) (*settings.Settings, error) {
	own := settings.AbsolutePaths()
	if len(p.SettingsFiles) > 0 && !slices.Equal(p.SettingsFiles, own) {
		return settings.LoadFiles(p.SettingsFiles)
	} else if k.Settings != nil {
		return k.Settings()
	}
	return settings.Load()
}

func (k *Keeper) store(p *pin.Pin) *store.Store {
	all, _ := k.settings(p)
	return k.Store(p.Files, all)
}

// Store opens real files. all is nil if the settings cannot be read.
func (k *Keeper) Store(files []string, all *settings.Settings) *store.Store {
	s := store.New(files...)
	if s.Review = k.Review; all == nil {
		s.HistoryLimit = math.MaxInt // the limit is unknown, so nothing may be dropped
	} else if all.RevisionHistoryLimit != nil {
		s.HistoryLimit = *all.RevisionHistoryLimit
	}
	return s
}

// Create writes a new pin, at p.Path. view is that of p.Files. complete runs once
// the context is settled, and may add to the record.
func (k *Keeper) Create(p *pin.Pin, view index.View, complete func() error) error {
	if strings.ContainsRune(p.Path, os.PathListSeparator) {
		err := fmt.Errorf("KUBECONFIG cannot name a file in %s", filepath.Dir(p.Path))
		return hint.With(err, "set XDG_STATE_HOME to a path without %q", os.PathListSeparator)
	}
	t, err := k.plan(p, view)
	if errors.Is(err, errMoved) {
		return hint.With(err, "try again")
	} else if err != nil {
		return err
	}
	if err := complete(); err != nil {
		return err
	}
	if err := write(p, t, nil); err != nil {
		_ = remove(p) // the first error is the one that matters
		return hint.With(fmt.Errorf("cannot write a pin: %w", err), "free some space, or set XDG_STATE_HOME to a folder that kcm can write")
	}
	if p.Scope.IsWhole() {
		k.trimToBudget(p, len(t.entries))
	}
	return nil
}

// plan brings the record into line with the real files, and returns the entries that p should hold.
func (k *Keeper) plan(p *pin.Pin, view index.View) (text, error) {
	all, unreadable := k.settings(p)
	if unreadable != nil {
		return text{}, cmp.Or(follow(p, view, nil), unreadable)
	}
	g := guard.New(all, view)
	_ = g.Remember() // today's contexts are protected without it
	if err := follow(p, view, g); err != nil {
		return text{}, err
	}
	return wanted(p, view, g)
}

// A Depth says how far [Keeper.Update] goes.
type Depth int

// The depths. Each does what those before it do.
const (
	// Record changes the record alone.
	Record Depth = iota
	// Follow also rewrites the kubeconfig, unless an edit of entries waits in it.
	Follow
	// Shield also carries such an edit, if it leads a command round the gate.
	Shield
	// Carry also carries any other edit.
	Carry
)

var (
	// ErrBusy says that a pin was left as it is, because a file is still being written.
	ErrBusy = errors.New("another program is writing the kubeconfig")
	// ErrFrozen says that only the earlier kcm which runs the pin's command may change it.
	ErrFrozen = hint.With(errors.New(`this "kcm exec" or "kcm shell" was started by an earlier kcm`), "leave it, and start it again")
)

// Update is the only way in which a pin or its record changes once it is made. It loads p
// anew under the pin's lock, and calls change, unless that is nil. It makes a deleted pin again.
func (k *Keeper) Update(ctx context.Context, p *pin.Pin, depth Depth, change func(*pin.Pin)) error {
	return k.locked(ctx, p, func() error {
		loaded := p.Record()
		if depth > Record {
			return k.rewrite(ctx, p, depth, change)
		}
		if change(p); !p.Exists() || bytes.Equal(loaded, p.Record()) {
			return nil
		}
		return saveRecord(p)
	})
}

// locked runs work on a fresh p, and again if a tool writes the kubeconfig meanwhile.
func (k *Keeper) locked(ctx context.Context, p *pin.Pin, work func() error) error {
	if p.Frozen {
		return ErrFrozen
	}
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o700); err != nil {
		return err
	}
	release, err := process.Hold(ctx, lockPath(p.Path), kubelock.Patience)
	if err != nil && ctx.Err() == nil && mustEnd(p) {
		return errors.Join(err, End(p)) // a full disk may have no room for a lock
	} else if err != nil {
		return err
	}
	defer release()
	files := p.Files
	for range 5 {
		if *p = *pin.Load(p.Path); len(p.Files) == 0 {
			p.Files = files
		}
		if err = work(); !errors.Is(err, errMoved) {
			return err
		}
	}
	return ErrBusy
}

func lockPath(path string) string { return strings.TrimSuffix(path, ".yaml") + ".guard" }

// mustEnd reports whether p is sure to lose its context.
func mustEnd(p *pin.Pin) bool {
	next := p.Copy()
	if view, err := index.Load(p.Files); err == nil && next.Context != "" && len(p.Scope.Local) == 0 {
		_ = follow(next, view, nil) // with an error, next keeps its context
	}
	return p.Context != "" && (next.Context == "" || p.Expired())
}

func (k *Keeper) rewrite(ctx context.Context, p *pin.Pin, depth Depth, change func(*pin.Pin)) error {
	loaded := p.Record()
	seen, err := kubeconfig.Read(p.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !isDeadEnd(p.Path) {
		return err
	}
	missing := err != nil || isTombstone(seen)
	isEdited := !missing && isEdit(p, seen)
	if p.Owner.Kind == "" {
		if err := adopt(p, seen, missing); err != nil {
			return err
		}
	} else if isEdited {
		if seen, err = k.takeEdit(ctx, p, seen, depth); errors.Is(err, errWaiting) {
			return nil
		} else if err != nil {
			return k.leaveEdit(p, err)
		}
	}
	if p.Problem = ""; change != nil {
		change(p)
	}
	return k.bringUpToDate(p, seen, isEdited || missing, loaded)
}

// bringUpToDate writes what the real files now give p. seen is what its kubeconfig holds, and
// foreign says that kcm's latest content is not that. saved is the record as it is on disk.
func (k *Keeper) bringUpToDate(p *pin.Pin, seen []byte, foreign bool, saved []byte) error {
	had := p.Context
	t, stale := k.planAnew(p)
	if errors.Is(stale, errMoved) {
		return stale
	} else if stale != nil {
		// While the real files or the settings cannot be read, the pin keeps its entries.
		if t = latestText(p); p.Context != "" && p.Expired() {
			clearExpired(p)
		}
	}
	switch upToDate := isLatest(p, contentFor(p, t)) && !foreign && !p.Edited(); {
	case stale != nil && p.Context != "" && (t.sum == "" || foreign && len(seen) > 0 && isEdit(p, seen)):
		return stale // the file as it is still works
	case upToDate && bytes.Equal(saved, p.Record()):
		return stale
	case upToDate:
		return cmp.Or(saveRecord(p), stale)
	}
	err := write(p, t, seen)
	if err != nil && !errors.Is(err, errMoved) && had != "" && p.Context == "" {
		return errors.Join(err, End(p))
	}
	return cmp.Or(err, stale)
}

func (k *Keeper) planAnew(p *pin.Pin) (text, error) {
	view, err := index.Load(p.Files)
	if slices.ContainsFunc(p.Files, kubeconfig.BeingWritten) {
		return text{}, ErrBusy
	} else if err != nil {
		return text{}, err
	}
	return k.plan(p, view)
}

// adopt makes a pin that has lost its record usable again. Its real files and its
// restrictions are not known, so nothing is carried and it leads nowhere.
func adopt(p *pin.Pin, seen []byte, missing bool) error {
	p.Owner, p.Scope, p.Terminal = pin.Owner{Kind: pin.Nobody}, pin.Scope{Kind: pin.Listed}, pin.Terminal{ID: pin.NewID()}
	clearContext(p, "its pin was deleted")
	if missing {
		return nil
	}
	path, err := setAside(seen)
	p.Note("what was left of the pin is kept in " + path)
	return err
}

// errWaiting says that an edit stays in its pin for now, as it is meant to.
var errWaiting = errors.New("an edit is waiting")

// takeEdit deals with what a tool has saved, and returns what the kubeconfig holds after that.
func (k *Keeper) takeEdit(ctx context.Context, p *pin.Pin, data []byte, depth Depth) (seen []byte, err error) {
	info, err := os.Stat(p.Path)
	if err != nil {
		return nil, errMoved
	}
	e, unusable := readEdit(p, data)
	// Both IDs show that a tool has finished. Without them, it may still be writing.
	if kubectlIsWriting(p) || (unusable != nil || e.replaced) && kubeconfig.BeingWrittenByUser(p.Path) {
		return nil, ErrBusy
	}
	switch {
	case unusable == nil && e.sameEntries:
		return data, takeChoice(p, e, nil, nil)
	case depth == Follow || depth == Shield && unusable != nil:
		return nil, errWaiting
	case unusable != nil:
		// The disk may be too full for a new pin, and a fragment can lead clients to localhost.
		aside, err := end(p)
		line := unusable.Error() + "; nothing of it was saved"
		if aside != "" {
			line += ", and it is kept in " + aside
		}
		p.Note(line)
		seen, _ = kubeconfig.Read(p.Path) // a dead end cannot be read
		return seen, err
	}
	if e.time = info.ModTime(); p.Is(pin.Command) {
		return k.takeCommandEdit(ctx, p, e, depth)
	}
	return data, k.carryInPlace(ctx, p, e)
}

// carryInPlace carries an edit that stays in the kubeconfig until that is rewritten. Since
// that can fail, a copy says what has been carried. Else the edit would be carried
// again, and undo what has happened to the real files since.
func (k *Keeper) carryInPlace(ctx context.Context, p *pin.Pin, e *edit) error {
	if err := k.carryAndChoose(ctx, p, e); err != nil {
		return err
	}
	if saveRecord(p) == nil {
		_ = xdg.SaveCache(carriedPath(p), e.data) // the rewrite reports a full disk
	}
	afterStep()
	return nil
}

func carriedPath(p *pin.Pin) string { return p.Path + ".carried" }

func (k *Keeper) carryAndChoose(ctx context.Context, p *pin.Pin, e *edit) error {
	m, err := k.carry(ctx, p, e)
	if err != nil {
		return err
	}
	return takeChoice(p, e, m.renamed, m.copied)
}

// leaveEdit notes why an edit stays in its pin, and returns that as an error.
func (k *Keeper) leaveEdit(p *pin.Pin, cause error) error {
	if errors.Is(cause, ErrBusy) || errors.Is(cause, errMoved) {
		return cause
	}
	if *p = *pin.Load(p.Path); mustEnd(p) {
		return errors.Join(cause, End(p))
	}
	p.Problem = cause.Error()
	_ = saveRecord(p) // it only tells the doctor
	err := fmt.Errorf("what another tool wrote to %s stays there for now: %w", p.Path, cause)
	return hint.With(err, "%s", cmp.Or(hint.Of(cause), "kcm tries again at the next change"))
}

// kubectlIsWriting goes by kubectl's lock. kubectl saves a file once for each entry that it changes.
func kubectlIsWriting(p *pin.Pin) bool {
	info, err := os.Lstat(p.Path + ".lock")
	return err == nil && time.Since(info.ModTime()).Abs() < kubeconfig.Quiet
}
