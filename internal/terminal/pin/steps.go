package pin

import "cmp"

// maxTracked is for how many contexts a namespace is remembered.
const maxTracked = 50

// A Step is one switch.
type Step struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Back returns where "-" leads from now. If another tool has switched since, that
// is where kcm last went.
func (s Step) Back(now string) string {
	if s.To != now && s.To != "" {
		return s.To
	}
	return s.From
}

// Steps are the last switch of context, and of namespace in each context.
type Steps struct {
	Context    Step            `json:"context,omitzero"`
	Namespaces map[string]Step `json:"namespaces,omitempty"`
}

// Note records a switch. One that changes nothing leaves "-" as it was.
func (s *Steps) Note(context, namespace Step) {
	if context.From != context.To {
		s.Context = context
	}
	s.NoteNamespace(context.To, namespace)
}

// NoteNamespace records a change of namespace in a context.
func (s *Steps) NoteNamespace(context string, step Step) {
	// The default one is named, so that "-" can lead back to it.
	step = Step{From: cmp.Or(step.From, "default"), To: cmp.Or(step.To, "default")}
	if step.From == step.To {
		return
	}
	if s.Namespaces == nil || len(s.Namespaces) >= maxTracked {
		s.Namespaces = map[string]Step{}
	}
	s.Namespaces[context] = step
}

// Rename follows contexts to their new names.
func (s *Steps) Rename(renamed map[string]string) {
	for from, to := range renamed {
		for _, name := range []*string{&s.Context.From, &s.Context.To} {
			if *name == from {
				*name = to
			}
		}
		if step, ok := s.Namespaces[from]; ok {
			s.Namespaces[to] = step
			delete(s.Namespaces, from)
		}
	}
}
