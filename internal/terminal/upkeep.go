package terminal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/trail"
	"kcm/merge"
)

// SavePinEdits carries to the real files what other tools have changed in this
// terminal's pin, and in the recent pins of scripts and jobs. A command that may write
// calls it first.
func (t *Terminal) SavePinEdits(ctx context.Context) (err error) {
	if t.Pin != nil && pin.Touched(t.Pin.Path) {
		err = t.refreshPin(ctx)
	}
	if !t.IsPrivate() {
		_ = t.keeper.SweepRecent(ctx, t.Files) // each terminal reports its own pin's faults
		t.reread()
	}
	return err
}

// InSubshell reports whether a switch lasts only as long as a subshell.
func (t *Terminal) InSubshell() bool { return t.shell != nil && t.shell.Subshell }

// HasPinEdits reports whether another tool has changed the pin that this process inherited.
func (t *Terminal) HasPinEdits() bool {
	p := cmp.Or(t.Pin, pin.Inherited())
	return p != nil && pin.Touched(p.Path)
}

// SaveOtherPins carries what tools have left in the pins of other terminals and of jobs.
func (t *Terminal) SaveOtherPins(ctx context.Context) {
	defer t.reread()
	_ = t.keeper.Sweep(ctx, t.Files) // each terminal reports its own pin's faults
}

// refreshPin brings this terminal's pin and the real files into step.
func (t *Terminal) refreshPin(ctx context.Context) error {
	defer t.reread()
	carried := len(t.keeper.Carried)
	err := t.keeper.Edit(ctx, t.Pin, func() { t.Pin.Shrunk = false })
	return errors.Join(err, t.tellOthers(ctx, t.keeper.Carried[carried:]))
}

// Changed brings pins into line with a change that kcm has made to the real files.
func (t *Terminal) Changed(ctx context.Context, changes []merge.Change) error {
	t.reread()
	err := t.tellOthers(ctx, changes)
	if t.Pin == nil {
		return err
	}
	return errors.Join(err, t.refreshPin(ctx))
}

// tellOthers passes renames and removals on to every pin, and to the trail.
func (t *Terminal) tellOthers(ctx context.Context, changes []merge.Change) error {
	renamed := map[string]string{}
	for _, c := range changes {
		if c.Was != "" {
			renamed[c.Was] = c.Context
		}
	}
	if len(renamed) > 0 {
		history := trail.Load(t.Files)
		history.Steps.Rename(renamed)
		history.Save()
	}
	return t.keeper.Changed(ctx, t.Files, changes)
}

// PurgePins leaves no credential in a pin that the real files no longer hold.
func (t *Terminal) PurgePins(ctx context.Context) error {
	return errors.Join(t.keeper.Purge(ctx, t.Files), ready.Purge())
}

// Carried returns, once, the changes that have gone from pins to the real files.
func (t *Terminal) Carried() []merge.Change {
	carried := t.keeper.Carried
	t.keeper.Carried = nil
	return carried
}

// News returns, once, what has happened to this terminal behind the user's back.
func (t *Terminal) News() []string {
	t.takeNotice()
	news := t.news
	t.news = nil
	return news
}

func (t *Terminal) takeNotice() {
	if t.Pin == nil || t.Pin.Notice == "" {
		return
	}
	t.news = slices.AppendSeq(t.news, strings.SplitSeq(t.Pin.Notice, "\n"))
	t.Pin.Notice = ""
	if t.Pin.Exists() {
		_ = t.Pin.SaveRecord() // at worst it is said again
	}
}
