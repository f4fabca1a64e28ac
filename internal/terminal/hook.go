package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
)

// Hook is the work of a prompt at which something has changed. It answers the
// shell even if it fails, so that a lasting fault is reported once.
func (t *Terminal) Hook(ctx context.Context) error {
	if t.shell == nil {
		return nil
	}
	watches, variable := t.watch(), os.Getenv("KUBECONFIG")
	err := t.Settle(ctx)
	if before := t.Pin; t.pinLeads() {
		if err = cmp.Or(t.renewPin(ctx), err); t.Pin != before {
			variable = t.kubeconfigVariable(false)
		}
		watches[0] = shell.Watching(t.Pin.Path)[0]
	}
	if err == nil {
		// A prompt does not wait for a lock. What is missed now is saved by the next command.
		brief, stop := context.WithTimeout(ctx, 100*time.Millisecond)
		defer stop()
		_ = t.Sweep(brief)
		_ = t.Store().Remember(brief)
	}
	shell.Tidy()
	return errors.Join(err, t.reply(variable, watches))
}

// renewPin ends a pin whose time is up, and copies one that another shell owns.
func (t *Terminal) renewPin(ctx context.Context) error {
	view, unreadable := t.View()
	next := *t.Pin
	if e, ok, _ := view.Find(next.Context); ok {
		next.Until = t.deadline(e, next.Until)
	}
	expire := func(p *pin.Pin) { p.Drop(fmt.Sprintf("the time limit on protected context %q is up", p.Context)) }
	switch over := !next.Until.IsZero() && !time.Now().Before(next.Until); {
	case over && t.shell.Subshell:
		// A subshell cannot hand over a new overlay, so the one in use must change.
		return t.keeper.Change(ctx, t.Pin, func() { expire(t.Pin) })
	case over:
		expire(&next)
	case next.Owner == t.shell.PID || t.shell.Subshell && next.Owner != 0:
		if next.Until.Equal(t.Pin.Until) {
			return unreadable
		}
		t.Pin.Until = next.Until
		return t.Pin.SaveRecord()
	}
	next.Owner = t.shell.PID
	return t.adopt(&next, view)
}

func (t *Terminal) watch() []shell.Watch {
	return shell.Watching(slices.Concat(t.listed, settings.Paths())...)
}

func (t *Terminal) reply(kubeconfig string, watches []shell.Watch) error {
	r := shell.Reply{Kubeconfig: kubeconfig, Watches: watches}
	if t.Pin != nil {
		r.Pin = t.Pin.Brief()
	}
	if t.pinLeads() {
		r.Until = t.Pin.Until
	}
	prompt, err := t.Prompt(os.Getenv(FormatVariable))
	if err != nil {
		prompt = Prompt{Text: "?"}
	}
	r.Prompt = prompt.For(t.shell.Name)
	if err := t.shell.Send(r); err != nil {
		return hint.With(fmt.Errorf("cannot answer the shell: %w", err), "free some space, or set XDG_STATE_HOME to a folder that kcm can write")
	}
	return nil
}
