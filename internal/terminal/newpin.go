package terminal

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"kcm/internal/guard"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/trail"
)

// PinOptions are what "use", "env", "exec" and "shell" can ask of a new pin.
type PinOptions struct {
	// Namespace is empty to keep the one that this terminal last used there.
	Namespace string
	// Isolate is nil to follow the settings.
	Isolate *bool
	// ReadOnly refuses every change, and HideSecrets also Secrets.
	ReadOnly, HideSecrets bool
}

// metBy reports whether p needs no change to have these options.
func (o PinOptions) metBy(p *pin.Pin) bool {
	restricted := p.ReadOnly == o.ReadOnly && p.HideSecrets == o.HideSecrets
	return restricted && cmp.Or(o.Namespace, p.Namespace) == p.Namespace && (o.Isolate == nil || *o.Isolate == p.Isolated)
}

// nextPin returns an unwritten copy of this terminal's pin, or a pin that points
// nowhere. owner is a process ID.
func (t *Terminal) nextPin(owner int) *pin.Pin {
	t.takeNotice()
	next := &pin.Pin{}
	if t.Pin != nil {
		next = t.Pin.Copy()
		next.Before = merged(next.Before, t.widenedList())
	} else if earlier := pin.Inherited(); earlier != nil {
		// KUBECONFIG has been changed since, but that pin's other variables are still set.
		next.Before = pin.Load(earlier.Path).Before
		delete(next.Before, kubeconfig.Variable)
	}
	next.Owner, next.Files, next.SettingsFiles = owner, t.Files, settingsFiles()
	next.Path = pin.NewPath(pin.Folder(), owner)
	if next.Private {
		next.Path = t.Pin.ChildPath()
	}
	return next
}

// nextPinHere is [Terminal.nextPin] for a terminal that stays on its context. A
// folder's pin remains one, so that leaving the folder still switches back.
func (t *Terminal) nextPinHere(owner int) *pin.Pin {
	next := t.nextPin(owner)
	if t.Pin != nil && t.Pin.IsFromEnv() && !next.Private {
		next.Path = pin.NewPath(pin.Folder(), 0)
	}
	return next
}

// widenedList returns what KUBECONFIG should be without the pin, if the user has added files to it.
func (t *Terminal) widenedList() pin.Variables {
	if slices.Equal(t.Files, t.Pin.Files) {
		return nil
	}
	return pin.Variables{kubeconfig.Variable: new(strings.Join(t.Files, string(os.PathListSeparator)))}
}

// aim points p at a destination, coming from the context named from. With stay,
// only the namespace is chosen anew.
func (t *Terminal) aim(p *pin.Pin, from string, to Destination, o PinOptions, stay bool) {
	name := to.entry.Name
	namespace := trail.Step{From: to.entry.Namespace}
	namespace.To = cmp.Or(o.Namespace, namespace.From)
	if p.Private && p.Context != "" && p.Context != name {
		p.Added = append(slices.Clone(p.Added), p.Context) // so that a switch can come back to it
	}
	p.Target, p.Lost, p.RenamedTo = pin.At(to.entry, namespace.To), pin.Target{}, ""
	p.Steps.Note(trail.Step{From: from, To: name}, namespace)
	p.ReadOnly, p.HideSecrets = p.ReadOnly || o.ReadOnly, p.HideSecrets || o.HideSecrets
	if !stay {
		p.Deadline = time.Time{}
	}
	if p.Private || stay && t.Pin != nil {
		return
	}
	all, err := t.Settings()
	p.Added, p.Isolated = nil, err != nil || all.Isolate
	if o.Isolate != nil {
		p.Isolated = *o.Isolate
	}
}

// create writes a new pin, and returns the changes that put an environment on it.
func (t *Terminal) create(p *pin.Pin) (pin.Variables, error) {
	view, err := t.realView()
	if err != nil {
		return nil, err
	}
	var changes pin.Variables
	err = t.keeper.Create(p, view, func() (err error) {
		changes, err = t.enter(p)
		return err
	})
	return changes, err
}

// adopt writes a new pin and makes it this terminal's.
func (t *Terminal) adopt(p *pin.Pin) (pin.Variables, error) {
	changes, err := t.create(p)
	if err == nil {
		t.Pin, t.ahead, t.edited = p, nil, nil
	}
	return changes, err
}

// enter returns the changes that put this process's environment on p.
func (t *Terminal) enter(p *pin.Pin) (pin.Variables, error) {
	extra, err := t.contextVariables(p)
	if err != nil {
		return nil, err
	}
	return p.Enter(merged(extra, readOnlyVariable(p))), nil
}

// Detach writes a pin that belongs to no terminal, and returns the changes that put
// an environment on it.
func (t *Terminal) Detach(to Destination, o PinOptions) (pin.Variables, error) {
	next := t.nextPin(0)
	from := next.Context
	if !next.Private {
		next.Until = time.Time{}
	}
	t.aim(next, from, to, o, false)
	return t.create(next)
}

// pinRules applies the settings of a pin's own terminal.
func (t *Terminal) pinRules(p *pin.Pin, view index.View) (pin.Rules, error) {
	all, err := t.Settings()
	if len(p.SettingsFiles) > 0 && !slices.Equal(p.SettingsFiles, settingsFiles()) {
		all, err = settings.LoadFiles(p.SettingsFiles)
	}
	if err != nil {
		return pin.Rules{}, err
	}
	g := guard.New(all, view)
	_ = g.Remember() // today's contexts are protected without it
	detours, err := gateDetours(p, g, view)
	return pin.Rules{Detours: detours, Protects: g.Protects, TimeLimit: g.TimeLimit}, err
}

// settingsFiles returns absolute paths, so that any process can read them.
func settingsFiles() []string { return kubeconfig.Files(settings.Paths()...) }

// merged returns the changes of a, then those of b.
func merged(a, b pin.Variables) pin.Variables {
	all := pin.Variables{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}
