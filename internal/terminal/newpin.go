package terminal

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
	"kcm/internal/settings"
	"kcm/internal/terminal/contextenv"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
)

// PinOptions are what "use", "env", "exec" and "shell" can ask of a new pin.
type PinOptions struct {
	// Namespace is empty to keep the one that this terminal last used there.
	Namespace string
	// Isolate is nil to follow the settings.
	Isolate *bool
	// Restrictions may have exceptions that name no context, and so mean the pin's own.
	Restrictions policy.Restrictions
	// With are further contexts for a command's pin.
	With []string
}

// metBy reports whether p needs no change to have these options.
func (o PinOptions) metBy(p *pin.Pin) bool {
	asked := o.Restrictions.At(p.Context)
	if asked.Until = p.Restrictions.Until; p.Is(pin.Command) {
		asked = asked.And(p.Restrictions)
	}
	return reflect.DeepEqual(asked, p.Restrictions) && cmp.Or(o.Namespace, p.Namespace) == p.Namespace &&
		(o.Isolate == nil || *o.Isolate == (p.Scope.Kind == pin.Listed))
}

// CallerIn returns the caller that a new pin, made from this terminal's, would be.
func (t *Terminal) CallerIn(o PinOptions) policy.Caller {
	caller := t.Pin.Caller()
	caller.Via, caller.Restrictions = policy.Pin, caller.Restrictions.And(o.Restrictions)
	if !t.Pin.Is(pin.Command) {
		caller.Restrictions.Until = time.Time{}
	}
	return caller
}

// nextPin returns an unwritten copy of this terminal's pin, or a pin that points nowhere.
// Inside a command it belongs to that command, whatever owner says.
func (t *Terminal) nextPin(owner pin.Owner) *pin.Pin {
	t.takeNotice()
	next := &pin.Pin{Scope: pin.Scope{Kind: pin.All}}
	if t.Pin != nil {
		next = t.Pin.Copy()
		next.Before = next.Before.With(t.widenedList())
	} else if earlier := pin.Inherited(); earlier != nil {
		// KUBECONFIG has been changed since, but that pin's other variables are still set.
		next.Before = pin.Load(earlier.Path).Before
		delete(next.Before, pin.KubeconfigVariable)
	}
	next.Files, next.SettingsFiles = t.Files, settings.AbsolutePaths()
	if t.Pin.Is(pin.Command) {
		next.Path = pin.NewPath(filepath.Dir(t.Pin.Path), next.Owner)
		return next
	}
	if next.Owner, next.Path = owner, pin.NewPath(pin.Dir(), owner); t.Pin.Is(pin.Stable) || next.Terminal.ID == "" {
		next.Terminal, next.Outer = pin.Terminal{ID: pin.NewID()}, nil
	}
	if next.Terminal.Process.PID == 0 && t.shell != nil && owner.Kind != pin.Nobody {
		next.Terminal.Process = process.IDOf(t.shell.PID)
	}
	return next
}

// shellOwner returns the calling shell, or subshell, as an owner.
func (t *Terminal) shellOwner() pin.Owner {
	return pin.Owner{Kind: pin.Shell, Process: process.IDOf(t.shell.Process())}
}

// nextPinHere is [Terminal.nextPin] for a terminal that stays on its context. A
// folder's pin remains one, so that leaving the folder still switches back.
func (t *Terminal) nextPinHere() *pin.Pin {
	owner := t.shellOwner()
	if t.Pin.Is(pin.Folder, pin.Nobody, pin.Stable) {
		owner.Kind = pin.Folder
	}
	return t.nextPin(owner)
}

// widenedList returns what KUBECONFIG should be without the pin, if the user has added files to it.
func (t *Terminal) widenedList() pin.Variables {
	if slices.Equal(t.Files, t.Pin.Files) {
		return nil
	}
	return pin.Variables{pin.KubeconfigVariable: new(strings.Join(t.Files, string(os.PathListSeparator)))}
}

// point points p at a destination, coming from the context named from. With stay,
// only the namespace is chosen anew.
func (t *Terminal) point(p *pin.Pin, from string, to Destination, o PinOptions, stay bool) {
	name := to.entry.Name
	namespace := pin.Step{From: to.entry.Namespace}
	namespace.To = cmp.Or(o.Namespace, namespace.From)
	if p.Is(pin.Command) && p.Context != "" && p.Context != name {
		p.Scope.Contexts = append(slices.Clone(p.Scope.Contexts), p.Context) // so that a switch can come back to it
	}
	p.Target, p.Lost, p.RenamedTo = keeper.At(to.entry, namespace.To), pin.Target{}, ""
	p.Steps.Note(pin.Step{From: from, To: name}, namespace)
	if p.Restrictions = p.Restrictions.And(o.Restrictions.At(name)); p.Is(pin.Command) {
		p.Restrictions.Confined = p.Restrictions.Any()
		return
	} else if stay && t.Pin != nil {
		return
	}
	all, err := t.Settings()
	p.Restrictions.Until, p.Scope = time.Time{}, pin.Scope{Kind: pin.All}
	if *cmp.Or(o.Isolate, new(!p.Is(pin.Stable) && (err != nil || all.Isolate))) {
		p.Scope.Kind = pin.Listed
	}
}

// Create writes a new pin, and returns the changes that put an environment on it.
func (t *Terminal) Create(p *pin.Pin) (pin.Variables, error) {
	view, err := t.realView()
	if err != nil {
		return nil, err
	}
	var changes pin.Variables
	err = t.keeper.Create(p, view, func() error {
		extra, err := contextenv.Variables(p, t.Settings, t.realView)
		changes = p.Enter(extra)
		return err
	})
	return changes, err
}

// adopt writes a new pin and makes it this terminal's.
func (t *Terminal) adopt(p *pin.Pin) (pin.Variables, error) {
	changes, err := t.Create(p)
	if err == nil {
		t.Pin, t.ahead, t.edited = p, nil, nil
	}
	return changes, err
}

// Detach writes a pin that belongs to no terminal, and returns the changes that put
// an environment on it.
func (t *Terminal) Detach(to Destination, o PinOptions) (pin.Variables, error) {
	next := t.nextPin(pin.Owner{Kind: pin.Nobody})
	t.point(next, next.Context, to, o, false)
	return t.Create(next)
}

// CommandPin returns an unwritten pin for a command that this process will run.
func (t *Terminal) CommandPin(to Destination, o PinOptions) *pin.Pin {
	p := t.nextPin(pin.Owner{})
	p.Restrictions, p.Context, p.Scope = t.CallerIn(PinOptions{}).Restrictions, "", pin.Scope{Kind: pin.Listed, Contexts: o.With}
	// An unlock reaches a terminal's children, and none of theirs reaches it.
	p.Owner, p.Outer = pin.Owner{Kind: pin.Command, Process: process.Self()}, t.Pin.Caller().Terminals
	p.Terminal, p.Path = pin.Terminal{ID: pin.NewID(), Process: p.Owner.Process}, pin.NewPath(pin.Dir(), p.Owner)
	if t.point(p, to.entry.Name, to, o, false); o.Restrictions.Sandbox {
		p.Outer = nil
	}
	return p
}

// Stable returns the stable file for a destination, or with a zero one for the files'
// own context, once it is up to date. The changes put an environment on it.
func (t *Terminal) Stable(ctx context.Context, to Destination, o PinOptions) (*pin.Pin, pin.Variables, error) {
	view, err := t.realView()
	if err != nil {
		return nil, nil, err
	}
	named := to.entry.Name != ""
	if e, found, _ := view.Find(cmp.Or(to.entry.Name, view.Current())); found {
		to.entry = e // in the files' namespace, and not this terminal's
	}
	p := &pin.Pin{
		Owner: pin.Owner{Kind: pin.Stable}, Restrictions: t.CallerIn(PinOptions{}).Restrictions,
		Files: t.Files, SettingsFiles: settings.AbsolutePaths(),
	}
	t.point(p, to.entry.Name, to, o, false)
	p.Path = keeper.StablePath(p, named)
	if err := t.keeper.KeepStable(ctx, p, view, named); err != nil {
		return nil, nil, err
	}
	// Programs share the file, so its record keeps nothing of this environment.
	entering := pin.Pin{Path: p.Path, Restrictions: p.Restrictions}
	if t.Pin != nil {
		entering.Before = t.Pin.Before
	}
	changes := entering.Enter(nil)
	changes[pin.Variable] = nil
	return p, changes, nil
}
