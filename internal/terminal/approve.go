package terminal

import (
	"errors"

	"kcm/internal/index"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Consent asks whether to go on to some protected contexts, and fails unless the
// answer is yes.
type Consent func(protected []merge.Context) error

// A Destination is a context that this terminal may go to. Only [Terminal.Approve] makes one.
type Destination struct{ entry index.Entry }

// Context describes the destination, in the namespace that this terminal last used there.
func (d Destination) Context() merge.Context { return d.entry.Context }

// Approve is the way to every change of context: a switch, a command's private pin,
// and a folder's. It asks once for all the contexts that are protected.
func (t *Terminal) Approve(consent Consent, names ...string) ([]Destination, error) {
	guard, err := t.Guard()
	if err != nil {
		return nil, err
	}
	var (
		destinations []Destination
		protected    []merge.Context
	)
	for _, name := range names {
		e, err := t.need(name)
		if err != nil {
			return nil, err
		}
		e.Namespace = t.namespaceIn(name, e.Namespace)
		destinations = append(destinations, Destination{e})
		if guard.Protects(e.Context) {
			protected = append(protected, e.Context)
		}
	}
	if len(protected) == 0 {
		return destinations, nil
	}
	if consent == nil {
		return nil, errors.New("a protected context needs the user's consent")
	}
	if err := consent(protected); err != nil {
		return nil, err
	}
	return destinations, nil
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
	return index.Entry{}, hint.With(text.NoContext(name, names),
		`under "kcm exec" and "kcm shell" there is only the context that they were started with`)
}
