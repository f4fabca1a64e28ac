package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Keeper writes pins, and keeps them in step with the real files.
type Keeper struct {
	// Store opens the files that changes are carried to.
	Store func(files []string) *store.Store
	// Rules returns what the settings of a pin's terminal ask of it.
	Rules func(p *Pin, view index.View) (Rules, error)
	// Carried grows by each change that has reached the real files.
	Carried []merge.Change
}

// Rules are the part that protection plays in a pin.
type Rules struct {
	Detours  Detours
	Protects func(merge.Context) bool
	// TimeLimit is how long a pin may stay on a context, or zero for no limit.
	TimeLimit func(merge.Context) time.Duration
}

// limitTime starts or lifts the time limit. One that is running goes on.
func (r Rules) limitTime(p *Pin, view index.View) {
	e, found, _ := view.Find(p.Context)
	if !found {
		return
	}
	if limit := r.TimeLimit(e.Context); limit == 0 {
		p.Until = time.Time{}
	} else if p.Until.IsZero() {
		// Shells count in whole seconds.
		p.Until = time.Now().Add(limit).Round(time.Second)
	}
}

// Create writes a new pin, at p.Path. view is that of p.Files. complete runs once
// the context is settled, and may add to the record.
func (k *Keeper) Create(p *Pin, view index.View, complete func() error) error {
	if strings.ContainsRune(p.Path, os.PathListSeparator) {
		err := fmt.Errorf("KUBECONFIG cannot name a file in %s", filepath.Dir(p.Path))
		return hint.With(err, "set XDG_STATE_HOME to a path without %q", os.PathListSeparator)
	}
	rules, err := k.Rules(p, view)
	if err != nil {
		return err
	}
	all, err := loadText(view, rules.Detours)
	if errors.Is(err, errMoved) {
		return hint.With(err, "try again")
	} else if err != nil {
		return err
	}
	if err := p.follow(view, rules); err != nil {
		return err
	}
	rules.limitTime(p, view)
	p.Terminal = cmp.Or(p.Terminal, newID())
	if err := complete(); err != nil {
		return err
	}
	if err := p.write(p.part(all), nil); err != nil {
		_ = p.remove() // the first error is the one that matters
		err = fmt.Errorf("cannot write a pin: %w", err)
		return hint.With(err, "free some space, or set XDG_STATE_HOME to a folder that kcm can write")
	}
	if p.isWhole() {
		shrinkToBudget(len(all.entries))
	}
	return nil
}

// ErrBusy says that a pin was left as it is, because a file is still being written.
var ErrBusy = errors.New("another program is writing the kubeconfig")

// Refresh carries to the real files what other tools have changed in p, follows
// what has happened to its context, and brings its entries up to date. It makes a
// deleted pin again.
func (k *Keeper) Refresh(ctx context.Context, p *Pin) error {
	return k.Edit(ctx, p, func() {})
}

// Edit is [Keeper.Refresh] with a change to p, which moves every program that uses it.
func (k *Keeper) Edit(ctx context.Context, p *Pin, edit func()) error {
	err := k.editLocked(ctx, p, edit)
	if errors.Is(err, errMoved) {
		return ErrBusy
	}
	return err
}

func (k *Keeper) editLocked(ctx context.Context, p *Pin, edit func()) error {
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o700); err != nil {
		return err
	}
	lock, err := kubelock.Take(ctx, p.Path)
	if err != nil && ctx.Err() == nil && p.mustEnd() {
		// A full disk has no room for a lock.
		return errors.Join(err, p.Void())
	} else if err != nil {
		return err
	}
	defer lock.Release()
	files := p.Files
	for range 5 {
		*p = *Load(p.Path)
		if len(p.Files) == 0 {
			p.Files = files
		}
		if err = k.rewrite(ctx, p, edit); !errors.Is(err, errMoved) {
			break
		}
	}
	return err
}

// mustEnd reports whether p is sure to lose its context.
func (p *Pin) mustEnd() bool {
	next := Pin{Target: p.Target, Files: p.Files, RenamedTo: p.RenamedTo}
	if view, err := index.Load(p.Files); err == nil {
		_ = next.follow(view, Rules{}) // with an error, next keeps its context
	}
	return p.Expired() || p.Context != "" && next.Context == ""
}

func (k *Keeper) rewrite(ctx context.Context, p *Pin, edit func()) error {
	before := p.Brief()
	missing := !p.Exists()
	if missing && p.unknown {
		p.drop("its pin was deleted")
	}

	var (
		carried []byte
		err     error
	)
	if Touched(p.Path) || p.unknown && !missing {
		if carried, _, err = k.carry(ctx, p); err != nil && p.Expired() {
			return errors.Join(err, p.Void())
		} else if err != nil {
			return err
		}
	}
	edit()
	had := p.Context
	if p.Expired() {
		p.drop(fmt.Sprintf("the time limit on protected context %q is up", p.Context))
	}
	// While the real files or the settings cannot be read, the pin keeps its entries.
	wanted, unreadable := k.update(p)
	if errors.Is(unreadable, errMoved) {
		return unreadable
	} else if unreadable != nil && carried != nil {
		return unreadable
	} else if unreadable != nil {
		wanted = p.lastWritten()
	}
	if wanted.sum == p.Written && p.Brief() == before && carried == nil && !missing {
		return unreadable
	}
	if wanted.sum == "" && p.Context != "" {
		return unreadable // a missing pin leads nowhere, and one of version 1 still works
	}
	err = p.write(wanted, carried)
	if err != nil && !errors.Is(err, errMoved) && had != "" && p.Context == "" {
		return errors.Join(err, p.Void())
	}
	return cmp.Or(err, unreadable)
}

// update follows the real files, and returns the entries that p should hold.
func (k *Keeper) update(p *Pin) (text, error) {
	view, err := index.Load(p.Files)
	if slices.ContainsFunc(p.Files, kubeconfig.BeingWritten) {
		return text{}, ErrBusy
	}
	if err != nil {
		return text{}, err
	}
	rules, unreadable := k.Rules(p, view)
	if err := p.follow(view, rules); err != nil {
		return text{}, err
	}
	if unreadable != nil {
		return text{}, unreadable
	}
	rules.limitTime(p, view)
	all, err := loadText(view, rules.Detours)
	if err != nil {
		return text{}, err
	}
	return p.part(all), nil
}

// Close carries what has changed in a private pin and its children, and deletes
// them. One whose changes cannot be carried stays. It returns what the merge has to say.
func (k *Keeper) Close(ctx context.Context, p *Pin) (notes []string, err error) {
	var failures []error
	for _, member := range p.Family() {
		if Touched(member.Path) {
			_, merged, err := k.carry(ctx, member)
			if err != nil {
				failures = append(failures, err)
				continue
			}
			notes = append(notes, merged...)
		}
		failures = append(failures, member.remove())
	}
	return notes, errors.Join(failures...)
}

// Family returns a private pin and the pins of the switches made inside it.
func (p *Pin) Family() []*Pin {
	var members []*Pin
	for _, path := range pinsIn(filepath.Dir(p.Path)) {
		if strings.HasPrefix(path, p.family()+"+") {
			members = append(members, Load(path))
		}
	}
	members = append(members, Load(p.Path))
	for _, member := range members {
		member.Files = p.Files
	}
	return members
}
