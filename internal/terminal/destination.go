package terminal

import (
	"cmp"
	"errors"
	"fmt"

	"kcm/internal/guard/policy"
	"kcm/internal/index"
	"kcm/internal/terminal/pin"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Consent asks whether to go on to some protected contexts, and fails unless the
// answer is yes.
type Consent func(protected []merge.Context) error

// A Destination is a context that this terminal may go to. Only [Terminal.Destinations] makes one.
type Destination struct{ entry index.Entry }

// Context describes the destination, in the namespace that this terminal last used there.
func (d Destination) Context() merge.Context { return d.entry.Context }

// CheckComplete fails for a context that a command could not use.
func (d Destination) CheckComplete() error {
	if d.entry.Fingerprint != "" {
		return nil
	}
	return hint.With(fmt.Errorf("context %q is incomplete: it has no cluster", d.entry.Name), `run "kcm doctor"`)
}

// Destinations is the way to every change of context: a switch, a command's pin and a
// folder's. as is the caller that the terminal will be there. It asks once for all the
// contexts that need a yes.
func (t *Terminal) Destinations(as policy.Caller, consent Consent, names ...string) ([]Destination, error) {
	g, err := t.Guard()
	if err != nil {
		return nil, err
	}
	var (
		destinations []Destination
		held         []merge.Context
	)
	for _, name := range names {
		e, err := t.need(name)
		if err != nil {
			return nil, err
		}
		e.Namespace = t.namespaceIn(name, e.Namespace)
		destinations = append(destinations, Destination{e})
		s := g.Situation(as, e.Context)
		s.Restrictions = s.Restrictions.At(name)
		if policy.Decide(s, policy.Action{Kind: policy.Switch}).Verdict != policy.Allow {
			held = append(held, e.Context)
		}
	}
	switch {
	case len(held) == 0:
		return destinations, nil
	case consent == nil:
		return nil, errors.New("a protected context needs the user's consent")
	}
	return destinations, consent(held)
}

// need returns a context of the real files that this terminal sees.
func (t *Terminal) need(name string) (index.Entry, error) {
	view, err := t.realView()
	if err != nil {
		return index.Entry{}, err
	}
	if t.sees(name) {
		return view.Need(name)
	}
	names, err := t.Names()
	if err != nil {
		return index.Entry{}, err
	}
	return index.Entry{}, t.ExplainHidden(text.NoContext(name, names))
}

// ExplainHidden gives a failed search for a context its true remedy under "kcm exec" and "kcm shell".
func (t *Terminal) ExplainHidden(err error) error {
	if err == nil || !t.Pin.Is(pin.Command) {
		return err
	}
	names, _ := t.Names() // the search has read them
	return hint.With(err, `this "kcm exec" or "kcm shell" has only %s; leave it, or start it with --with CONTEXT`,
		cmp.Or(text.List(names, 5), "no context"))
}
