package keeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/merge"
)

// takeCommandEdit is takeEdit for the pin of a command, whose next program may start at
// any moment. What needs the gate goes behind it first, since carrying takes far longer.
func (k *Keeper) takeCommandEdit(ctx context.Context, p *pin.Pin, e *edit, depth Depth) (seen []byte, err error) {
	r, err := k.missingRoutes(p, e)
	confined := p.Restrictions.Confined
	switch {
	case err != nil:
		return nil, err
	case len(r.targets) == 0 && depth < Carry:
		return nil, errWaiting
	case len(r.targets) == 0 && !confined:
		return e.data, k.carryInPlace(ctx, p, e)
	}

	// From here on the pin no longer holds the edit, so a kill must find it elsewhere.
	aside, err := e.setAsideAdditions()
	if err != nil {
		return nil, err
	}
	if confined {
		keepLocal(p, e, r, aside)
	}
	if seen, err = writeShielded(p, e, r); err != nil {
		return nil, errors.Join(err, removeAside(aside))
	}
	if confined {
		return seen, takeChoice(p, e, nil, nil)
	}
	if err := k.carryAndChoose(ctx, p, e); err != nil {
		p.Note(fmt.Sprintf("what another tool wrote is kept in %s, because it could not be saved: %v", aside, err))
		return seen, takeChoice(p, e, nil, nil)
	}
	// If a tool has edited the pin again meanwhile, the next attempt starts from this record.
	return seen, errors.Join(saveRecord(p), removeAside(aside))
}

func removeAside(path string) error {
	if path == "" {
		return nil
	}
	return disk.Remove(path)
}

// keepLocal deals with an edit that is never carried. New contexts stay in the pin,
// so that a script can go on to use them. All else is undone.
func keepLocal(p *pin.Pin, e *edit, r routes, aside string) {
	for name, c := range maps.Clone(e.now.Contexts) {
		_, routed := r.targets[name]
		switch from := e.renamedFrom(name, c); {
		case routed || e.base.Contexts[name] == nil && from == "":
			p.Scope.Local = with(p.Scope.Local, name)
		case from != "":
			if e.now.Contexts[from] = c; e.now.CurrentContext == name {
				e.now.CurrentContext = from
			}
		}
	}
	switch {
	case aside != "":
		p.Note("what a tool changes here does not reach your kubeconfig; the new entries are in " + aside)
	case !slices.Equal(sortedKeys(e.base.Contexts), sortedKeys(e.now.Contexts)):
		p.Note("in a restricted shell, renames and removals are undone")
	}
}

// missingRoutes returns the routes that an edit lacks.
func (k *Keeper) missingRoutes(p *pin.Pin, e *edit) (routes, error) {
	all, err := k.settings(p)
	if err != nil {
		return routes{}, err
	}
	edited := index.Describe(e.now)
	views := []index.View{edited}
	if real, err := index.Load(p.Files); err == nil {
		views = append(views, real)
	}
	contexts, err := edited.Contexts()
	if err != nil {
		return routes{}, err
	}
	contexts = slices.DeleteFunc(contexts, func(c merge.Context) bool { return c.Server == "" || gate.IsAddress(c.Server) })
	// --allow named a context as it was, and not what a tool has put under its name.
	return routesFor(contexts, p.Restrictions.WithoutExceptions(), guard.New(all, views...))
}

// writeShielded writes an edit back as a content of kcm's, with some routes in it.
func writeShielded(p *pin.Pin, e *edit, r routes) (seen []byte, err error) {
	config := e.now.DeepCopy()
	r.apply(config)
	for _, u := range config.AuthInfos {
		if gate.IsUser(u) && u.Exec != nil {
			u.Exec.Args[len(u.Exec.Args)-1] = pathPlaceholder
		}
	}
	shielded, err := render(config)
	if err != nil {
		return nil, err
	}
	// The tool's choice counts at once. The record gets it when the edit has been dealt with.
	shown := *p
	shown.Target, shown.Steps = pin.Target{Context: e.now.CurrentContext}, pin.Steps{}
	if c := e.now.Contexts[e.now.CurrentContext]; c != nil {
		shown.Namespace = c.Namespace
	}
	if err := writeAs(p, &shown, textOf(shielded), e.data); err != nil {
		return nil, err
	}
	return bytes.Join(pieces(p, latest(p), textOf(shielded)), nil), nil
}

// Family returns a command's pin, and those of the switches made inside it.
func Family(p *pin.Pin) []*pin.Pin {
	var members []*pin.Pin
	for _, path := range recordedAs(filepath.Dir(p.Path), fmt.Sprint(p.Owner.Process.PID, "-")) {
		if path != p.Path {
			if other := pin.Load(path); other.Is(pin.Command) && other.Terminal == p.Terminal {
				members = append(members, other)
			}
		}
	}
	own := *p
	return append(members, &own)
}

// Close carries what has changed in a command's pins, and ends them. A job that outlives
// the command then has no context. It returns what the user should know.
func (k *Keeper) Close(ctx context.Context, command *pin.Pin) (notes []string, err error) {
	var failures []error
	for _, p := range Family(command) {
		failures = append(failures, k.locked(ctx, p, func() error {
			data, err := kubeconfig.Read(p.Path)
			if err == nil && isEdit(p, data) && p.Owner.Kind != "" {
				if _, err := k.takeEdit(ctx, p, data, Carry); err != nil {
					return k.leaveEdit(p, err)
				}
			}
			notes = append(notes, p.TakeNotice()...)
			defer removeRecord(p)
			return Bury(p.Path)
		}))
	}
	if dir := filepath.Dir(command.Path); claimHour(dir) {
		deleteUnused(dir)
	}
	return notes, errors.Join(failures...)
}

// Running returns the first pin of each "kcm exec" and "kcm shell" that has not ended.
func Running() []*pin.Pin {
	var all []*pin.Pin
	for _, path := range recorded(pin.Dir()) {
		if !process.Alive(numberIn(path)) {
			continue
		}
		p := pin.Load(path)
		isKnown := slices.ContainsFunc(all, func(other *pin.Pin) bool { return other.Terminal == p.Terminal })
		if p.Is(pin.Command) && !isKnown && !p.Owner.Process.Gone() {
			all = append(all, p)
		}
	}
	return all
}
