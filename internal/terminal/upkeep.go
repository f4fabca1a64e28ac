package terminal

import (
	"cmp"
	"context"
	"errors"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/terminal/trail"
	"kcm/merge"
)

// SavePinEdits carries to the real files what other tools have changed in this terminal's
// pin, and in those that nobody else looks after. A command that may write calls it first.
func (t *Terminal) SavePinEdits(ctx context.Context, reach keeper.Reach) (err error) {
	if t.Pin != nil && t.Pin.Edited() {
		err = t.refreshPin(ctx, keeper.Carry)
	}
	if !t.Pin.Is(pin.Command) {
		t.sweep(ctx, reach)
	}
	t.Remember()
	return err
}

// sweep is the second half of [Terminal.SavePinEdits].
func (t *Terminal) sweep(ctx context.Context, reach keeper.Reach) {
	carried := len(t.keeper.Carried)
	t.news = append(t.news, t.keeper.Sweep(ctx, t.Files, t.Pin, reach)...)
	if changes := t.keeper.Carried[carried:]; len(changes) > 0 {
		_ = t.tellOthers(ctx, changes) // each terminal reports its own pin's faults
		t.reread()
	}
}

// HasPinEdits reports whether a prompt would have an edit to carry.
func (t *Terminal) HasPinEdits() bool {
	p := t.Pin
	if inherited := pin.Inherited(); p == nil && inherited != nil {
		p = pin.Load(inherited.Path)
	}
	return p != nil && p.Edited() || len(keeper.Abandoned(t.Files, p, keeper.Latest)) > 0
}

// Remember notes what the rules match now, before a change can take it away.
func (t *Terminal) Remember() {
	if all, err := t.Settings(); err != nil || !all.Protected.Any() {
		return
	}
	if g, err := t.Guard(); err == nil {
		_ = g.Remember() // today's contexts are protected without it
	}
}

// refreshPin brings this terminal's pin and the real files into step.
func (t *Terminal) refreshPin(ctx context.Context, depth keeper.Depth) error {
	if t.Pin.Frozen {
		return nil
	}
	defer t.reread()
	carried := len(t.keeper.Carried)
	err := t.keeper.Update(ctx, t.Pin, depth, func(p *pin.Pin) {
		if p.Scope.Kind == pin.Trimmed {
			p.Scope = pin.Scope{Kind: pin.All}
		}
	})
	return errors.Join(err, t.tellOthers(ctx, t.keeper.Carried[carried:]))
}

// Changed brings pins into line with a change that kcm has made to the real files.
func (t *Terminal) Changed(ctx context.Context, changes []merge.Change) error {
	t.reread()
	defer t.Remember()
	err := errors.Join(t.tellOthers(ctx, changes), t.keeper.FollowStable(ctx, t.Files))
	if t.Pin == nil {
		return err
	}
	return errors.Join(err, t.refreshPin(ctx, keeper.Carry))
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

// ApplyRules brings every pin under the rules as they are now.
func (t *Terminal) ApplyRules(ctx context.Context) error { return t.keeper.FollowAll(ctx, t.Files) }

// PurgePins leaves no credential in a pin that the real files no longer hold.
func (t *Terminal) PurgePins(ctx context.Context) error {
	return errors.Join(t.keeper.Purge(ctx, t.Files), ready.Purge())
}

// News is what has happened to a terminal that no command of kcm asked for.
type News struct {
	// Carried are the changes that have gone from pins to the real files.
	Carried []merge.Change
	// Moved says how the current context has moved, or is empty.
	Moved string
	// Loss is set when another tool has removed most contexts.
	Loss     error
	Warnings []string
}

// News returns each piece of news once.
func (t *Terminal) News() News {
	t.takeNotice()
	news := News{t.keeper.Carried, cmp.Or(t.moved, t.review.Moved), t.loss, t.news}
	t.keeper.Carried, t.moved, t.review.Moved, t.loss, t.news = nil, "", "", nil, nil
	return news
}

func (t *Terminal) takeNotice() {
	if t.Pin == nil || t.Pin.Notice == "" || t.Pin.Is(pin.Stable) {
		return
	}
	t.news = append(t.news, t.Pin.TakeNotice()...)
	saved := *t.Pin
	_ = t.keeper.Update(context.Background(), &saved, keeper.Record, func(p *pin.Pin) { p.Notice = "" }) // at worst it is said again
}
