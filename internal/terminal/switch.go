package terminal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"kcm/internal/index"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/trail"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Switch is a change of context, of namespace, or of both.
type Switch struct {
	// Context is empty to leave kubectl with none.
	Context string
	// Namespace is empty to keep the context's own.
	Namespace string
	// Global changes the file, and drops this terminal's pin.
	Global bool
	// Renew starts a protected context's time limit again.
	Renew bool
}

// Pins reports whether a switch would move this terminal alone.
func (t *Terminal) Pins(global bool) bool { return t.shell != nil && !global }

// Check fails if the calling shell would not follow a switch.
func (t *Terminal) Check(s Switch) error {
	switch {
	case t.shell == nil && t.Pin == nil, s.Global && t.Pin == nil:
		return nil
	case !s.Global && t.pinLeads() && t.Pin.Context == s.Context && cmp.Or(s.Namespace, t.Pin.Namespace) == t.Pin.Namespace && !t.reaches():
		return nil
	case t.shell == nil:
		return hint.With(errors.New("this process shares the pin of the terminal that started it, and cannot switch without moving that terminal"),
			`run "kcm exec %s -- COMMAND", or give the script a pin of its own with: eval "$(kcm init bash)"`, text.Word(cmp.Or(s.Context, "NAME")))
	case t.shell.Piped():
		return hint.With(errors.New("a switch inside a pipeline or $(...) would end with it, and leave this shell where it is"),
			`switch first, outside the pipe, or run "kcm exec %s -- COMMAND"`, text.Word(cmp.Or(s.Context, "NAME")))
	}
	return nil
}

// reaches reports whether a reply would take effect in the calling shell.
func (t *Terminal) reaches() bool { return t.shell != nil && !t.shell.Piped() }

// Steps returns the last switches: this terminal's if it is pinned, else the files'.
func (t *Terminal) Steps() trail.Steps {
	if t.Pin != nil {
		return t.Pin.Steps
	}
	return trail.Load(t.Files).Steps
}

// Switch makes the change.
func (t *Terminal) Switch(ctx context.Context, s Switch) error {
	if err := cmp.Or(t.Check(s), merge.CheckNamespace(s.Namespace)); err != nil {
		return err
	}
	if t.Pin != nil && !t.reaches() {
		return nil // Check has found the pin to be there already
	}
	history := trail.Load(t.Files)
	implicit := os.Getenv("KUBECONFIG") == "" || t.Pin != nil && t.Pin.Implicit
	var err error
	if t.Pins(s.Global) {
		err = t.pinTo(s, history, implicit)
	} else {
		err = t.switchFiles(ctx, s, history)
	}
	if err != nil {
		return err
	}
	history.Visit(s.Context)
	history.Save()
	if !t.reaches() {
		return nil
	}
	if s.Global {
		t.Pin, t.listed = nil, t.Files
	}
	return t.reply(t.kubeconfigVariable(implicit), t.watch())
}

func (t *Terminal) pinTo(s Switch, history *trail.Trail, implicit bool) error {
	view, err := t.View()
	if err != nil {
		return err
	}
	from, err := t.CurrentName()
	if err != nil {
		return err
	}
	next := &pin.Pin{Owner: t.shell.PID, Files: t.Files, Implicit: implicit}
	if t.Pin != nil {
		next.Steps = t.Pin.Steps
	} else {
		next.Steps.Context = history.Steps.Context
	}
	var namespace trail.Step
	if s.Context != "" {
		e, err := view.Need(s.Context)
		if err != nil {
			return err
		}
		namespace.From = t.namespaceOf(e.Context)
		namespace.To = cmp.Or(s.Namespace, namespace.From)
		next.Target = pin.At(e, namespace.To)
		if t.Pin != nil && t.Pin.Context == s.Context && !s.Renew {
			next.Until = t.Pin.Until
		}
		next.Until = t.deadline(e, next.Until)
	}
	next.Steps.Note(trail.Step{From: from, To: s.Context}, spelled(namespace))
	history.Visit(from)
	return t.adopt(next, view)
}

// spelled names the default namespace, so that "-" can lead back to it.
func spelled(namespace trail.Step) trail.Step {
	return trail.Step{From: cmp.Or(namespace.From, "default"), To: cmp.Or(namespace.To, "default")}
}

// adopt writes a new pin and makes it this terminal's.
func (t *Terminal) adopt(p *pin.Pin, view index.View) error {
	if err := p.Create(view); err != nil {
		return err
	}
	t.Pin, t.listed = p, append([]string{p.Path}, t.Files...)
	return nil
}

// deadline returns when a pin to e ends, given when it was to end so far.
func (t *Terminal) deadline(e index.Entry, until time.Time) time.Time {
	all, err := t.Settings()
	switch {
	case err != nil:
		return until
	case all.Protected.TimeLimit <= 0 || !all.Protected.Match(e.Context):
		return time.Time{}
	case until.IsZero():
		// Shells count in whole seconds.
		return time.Now().Add(all.Protected.TimeLimit).Round(time.Second)
	}
	return until
}

func (t *Terminal) switchFiles(ctx context.Context, s Switch, history *trail.Trail) (err error) {
	var (
		from      string
		namespace trail.Step
	)
	if s.Context != "" && s.Namespace == "" {
		from, err = t.Store().Use(ctx, s.Context)
	} else {
		_, err = t.Store().Switch(ctx, func(p *merge.Plan) error {
			if from = p.Current(); s.Context == "" {
				return p.Unset()
			}
			if err := p.Use(s.Context); err != nil {
				return err
			}
			config, err := p.Config()
			if err != nil {
				return err
			}
			namespace = trail.Step{From: config.Contexts[s.Context].Namespace, To: s.Namespace}
			return p.SetNamespace(s.Context, s.Namespace)
		})
	}
	t.view = nil
	history.Steps.Note(trail.Step{From: from, To: s.Context}, spelled(namespace))
	history.Visit(from)
	return err
}

// Changed tells every pin on these files that their entries have been changed.
func (t *Terminal) Changed(ctx context.Context, changes []merge.Change) error {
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
	t.keeper.Renamed = renamed
	err := t.keeper.Sweep(ctx, t.Files, true)
	t.keeper.Renamed, t.view = nil, nil
	if t.Pin != nil {
		t.Pin = pin.Load(t.Pin.Path)
		t.Pin.Files = t.Files
	}
	return errors.Join(err, t.Settle(ctx))
}
