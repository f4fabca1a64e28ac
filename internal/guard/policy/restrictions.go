package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Restrictions are what a person asked of one pin, on top of the clusters' levels.
// No unlock lifts them. A pin, a route and a local token each carry the whole value.
type Restrictions struct {
	// ReadOnly refuses writes, and Approve shows each to a person.
	ReadOnly Limit `json:"readOnly,omitzero"`
	Approve  Limit `json:"approve,omitzero"`
	// HideSecrets refuses every request for a Secret.
	HideSecrets bool `json:"hideSecrets,omitempty"`
	// Sandbox keeps every real credential, and the unlocks of the terminal around it, out of the pin.
	Sandbox bool `json:"sandbox,omitempty"`
	// Confined is set under "kcm exec" and "kcm shell", where no switch lifts the others.
	Confined bool `json:"confined,omitempty"`
	// Until is when protected clusters stop answering, or zero.
	Until time.Time `json:"until,omitzero"`
}

// A Limit is a restriction on writes, and the namespaces that --allow leaves out of it.
type Limit struct {
	On     bool    `json:"on"`
	Except []Place `json:"except,omitempty"`
}

// A Place is one namespace of one context.
type Place struct {
	Context   string `json:"context"`
	Namespace string `json:"namespace"`
}

func (l Limit) covers(at Place) bool { return l.On && !slices.Contains(l.Except, at) }

// exceptIn names the namespaces of a context that are left out, as the end of a sentence.
func (l Limit) exceptIn(context string) string {
	var namespaces []string
	for _, at := range l.Except {
		if at.Context == context {
			namespaces = append(namespaces, at.Namespace)
		}
	}
	if len(namespaces) == 0 {
		return ""
	}
	return " outside namespace " + strings.Join(namespaces, " and ")
}

func (l Limit) and(other Limit) Limit {
	switch {
	case !l.On:
		return other
	case !other.On:
		return l
	}
	return Limit{true, slices.DeleteFunc(slices.Clone(l.Except), other.covers)}
}

// And returns restrictions that let pass only what both do.
func (r Restrictions) And(other Restrictions) Restrictions {
	return Restrictions{
		ReadOnly: r.ReadOnly.and(other.ReadOnly), Approve: r.Approve.and(other.Approve),
		HideSecrets: r.HideSecrets || other.HideSecrets, Sandbox: r.Sandbox || other.Sandbox, Confined: r.Confined || other.Confined,
		Until: Earlier(r.Until, other.Until),
	}
}

// Any reports whether a flag restricts every context. A time limit alone does not.
func (r Restrictions) Any() bool { return r.ReadOnly.On || r.Approve.On || r.HideSecrets || r.Sandbox }

// Exceptions returns the places that --allow has named.
func (r Restrictions) Exceptions() []Place { return slices.Concat(r.ReadOnly.Except, r.Approve.Except) }

// At returns r with the exceptions that name no context given to one.
func (r Restrictions) At(context string) Restrictions {
	for _, l := range []*Limit{&r.ReadOnly, &r.Approve} {
		l.Except = slices.Clone(l.Except)
		for i, at := range l.Except {
			l.Except[i].Context = cmp.Or(at.Context, context)
		}
	}
	return r
}

// WithoutExceptions returns r as if --allow had not been given.
func (r Restrictions) WithoutExceptions() Restrictions {
	r.ReadOnly.Except, r.Approve.Except = nil, nil
	return r
}

// flag names the strictest restriction, for a message.
func (r Restrictions) flag() string {
	switch {
	case r.ReadOnly.On:
		return "--read-only"
	case r.Approve.On:
		return "--approve"
	}
	return "--for-sandbox"
}

// Earlier returns the earlier of two ends. A zero one is no end.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
