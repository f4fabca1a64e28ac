package terminal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"kcm/internal/guard/policy"
	"kcm/internal/terminal/contextenv"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/terminal/trail"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Switch is a change of context, of namespace, or of both.
type Switch struct {
	// Context is empty to leave clients with none.
	Context string
	PinOptions
	// Stay says that Context is the current one, and only its namespace changes. That
	// asks for no consent, and a time limit goes on running.
	Stay bool
	// Global changes the file, and drops this terminal's pin.
	Global  bool
	Consent Consent
}

// Pins reports whether a switch would move this terminal alone.
func (t *Terminal) Pins(global bool) bool {
	return t.Pin.Is(pin.Command) || !global && (t.shell != nil || t.Pin != nil)
}

// InEnvrc reports whether direnv is running this process, as part of an .envrc.
func InEnvrc() bool { return os.Getenv("DIRENV_IN_ENVRC") != "" }

// Check fails if the calling shell would not follow a switch.
func (t *Terminal) Check(s Switch) error {
	name := text.Word(cmp.Or(s.Context, "NAME"))
	switch {
	case t.reaches(), t.Pin == nil && (t.shell == nil || s.Global), t.editsPin(s), t.isAt(s):
		return nil
	case t.shell != nil:
		err := errors.New("a switch inside a pipeline or $(...) would end with it, and leave this shell where it is")
		return hint.With(err, `switch first, outside the pipe, or run "kcm exec %s -- COMMAND"`, name)
	}
	err := errors.New("this process shares the kubeconfig of the terminal that started it, and cannot switch without moving that terminal")
	if InEnvrc() {
		return hint.With(err, `in an .envrc, write: eval "$(kcm env %s)"`, name)
	}
	return hint.With(err, `run "kcm exec %s -- COMMAND", or load "kcm init SHELL" in the script, as "kcm help init" shows`, name)
}

// reaches reports whether a reply would take effect in the calling shell.
func (t *Terminal) reaches() bool { return t.shell != nil && !t.shell.Piped() }

// editsPin reports whether a switch changes the pin in place. It may where no
// terminal shares it: under "kcm exec", and in a script that ran "kcm env".
func (t *Terminal) editsPin(s Switch) bool {
	return t.Pin != nil && t.shell == nil && (t.Pin.Is(pin.Command) || t.Pin.Is(pin.Nobody) && !s.Global)
}

// isAt reports whether the pin is already where a switch would lead.
func (t *Terminal) isAt(s Switch) bool {
	if t.Pin != nil && s.Stay {
		s.Restrictions = t.Pin.Restrictions
	}
	return t.Pin != nil && !s.Global && len(t.ahead) == 0 && t.Pin.Context == s.Context && s.metBy(t.Pin)
}

// Steps returns the last switches: this terminal's if it is pinned, else the files'.
func (t *Terminal) Steps() pin.Steps {
	if t.Pin != nil {
		return t.Pin.Steps
	}
	return trail.Load(t.Files).Steps
}

// Switch makes the change, once any consent that it needs is given.
func (t *Terminal) Switch(ctx context.Context, s Switch) error {
	if err := merge.CheckNamespace(s.Namespace); err != nil {
		return err
	}
	to, err := t.destination(s)
	if err != nil {
		return err
	}
	if !t.reaches() && t.isAt(s) {
		// In a script, no prompt has brought the pin up to date.
		return t.refreshAt(ctx, s.Context)
	}
	history := trail.Load(t.Files)
	var changes pin.Variables
	if t.Pins(s.Global) {
		changes, err = t.switchPin(ctx, s, to, history)
	} else {
		err = t.switchFiles(ctx, s, history)
	}
	if err != nil {
		return err
	}
	history.Visit(s.Context)
	history.Save()
	if !t.Pins(s.Global) && s.Context != "" {
		var restored pin.Variables
		if t.Pin != nil {
			restored = t.Pin.Leave()
		}
		t.noteOverrides(s.Context, restored)
	}
	if !t.reaches() {
		return nil
	}
	if t.Pins(s.Global) || t.Pin == nil {
		return t.reply(changes, t.watchFiles(), false)
	}
	ended, changes := t.Pin, t.Pin.Leave().With(t.widenedList())
	t.takeNotice()
	t.Pin, t.ahead = nil, nil
	if err := t.reply(changes, t.watchFiles(), false); err != nil {
		return errors.Join(err, keeper.End(ended))
	}
	return nil
}

// destination checks a switch and gets consent for it. The result is zero for no context.
func (t *Terminal) destination(s Switch) (Destination, error) {
	all, err := t.Settings()
	if s.Context == "" {
		return Destination{}, t.Check(s)
	} else if err != nil {
		return Destination{}, err
	}
	// A plain switch in the file finds a missing name by itself, and reads the file once.
	if !all.Protected.Any() && !t.Pins(s.Global) && t.Pin == nil && !t.explicit {
		return Destination{}, t.Check(s)
	}
	if _, err := t.need(s.Context); err != nil {
		return Destination{}, err
	}
	if err := t.Check(s); err != nil {
		return Destination{}, err
	}
	consent, as := s.Consent, policy.Caller{Via: policy.RealFile}
	if t.Pins(s.Global) {
		if as = t.CallerIn(s.PinOptions); !t.Pin.Is(pin.Command) {
			as.Restrictions = s.Restrictions
		}
	}
	// From a pin, a global switch takes other terminals there for the first time.
	if s.Stay && (!s.Global || t.Pin == nil) {
		consent = func([]merge.Context) error { return nil }
	}
	to, err := t.Destinations(as, consent, s.Context)
	if err != nil {
		return Destination{}, err
	}
	if s.Stay && t.Pin != nil && t.Pin.Context == s.Context && !t.Pin.Leads(keeper.At(to[0].entry, "")) {
		return Destination{}, errMovedAway(s.Context)
	}
	return to[0], nil
}

func errMovedAway(name string) error {
	err := errors.New("the context no longer leads to the cluster that this terminal was on")
	return hint.With(err, `to go where it leads now, run "kcm use %s"`, text.Word(name))
}

// refreshAt refreshes the pin, and fails unless it is still on a context.
func (t *Terminal) refreshAt(ctx context.Context, name string) error {
	if err := t.refreshPin(ctx, keeper.Carry); err != nil {
		return err
	}
	if t.Pin.Context != name {
		return errMovedAway(name)
	}
	return nil
}

// switchPin returns the changes to the shell's variables.
func (t *Terminal) switchPin(ctx context.Context, s Switch, to Destination, history *trail.Trail) (pin.Variables, error) {
	from, err := t.CurrentName()
	if err != nil {
		return nil, err
	}
	history.Visit(from)
	move := func(p *pin.Pin) {
		if !s.Stay && !p.Is(pin.Command) {
			p.Restrictions = policy.Restrictions{}
		}
		t.point(p, from, to, s.PinOptions, s.Stay)
	}
	if t.editsPin(s) {
		defer t.reread()
		if err := t.keeper.Update(ctx, t.Pin, keeper.Carry, move); err != nil {
			return nil, err
		}
		if t.Pin.Context != s.Context {
			return nil, errMovedAway(s.Context)
		}
		return nil, nil
	}
	var next *pin.Pin
	if s.Stay {
		next = t.nextPinHere()
	} else {
		next = t.nextPin(t.shellOwner())
	}
	if t.Pin == nil {
		next.Steps.Context = history.Steps.Context
	}
	move(next)
	changes, err := t.adopt(next)
	if err == nil && next.Context != s.Context {
		err = errMovedAway(s.Context)
	}
	return changes, err
}

func (t *Terminal) switchFiles(ctx context.Context, s Switch, history *trail.Trail) (err error) {
	var (
		from      string
		namespace pin.Step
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
			namespace = pin.Step{From: config.Contexts[s.Context].Namespace, To: s.Namespace}
			return p.SetNamespace(s.Context, s.Namespace)
		})
	}
	t.reread()
	history.Steps.Note(pin.Step{From: from, To: s.Context}, namespace)
	history.Visit(from)
	return err
}

// AfterSwitch runs the command that the settings give for the context that this terminal has just gone to.
func (t *Terminal) AfterSwitch(ctx context.Context, output io.Writer) error {
	all, err := t.Settings()
	if err != nil || len(all.Contexts) == 0 {
		return err
	}
	current, err := t.Current()
	if err != nil {
		return err
	}
	return contextenv.RunOnSwitch(ctx, all, current.Context, t.sent.Environ(os.Environ()), output)
}
