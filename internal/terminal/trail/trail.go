// Package trail remembers switches, for "-" and for the order of the picker.
package trail

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

const (
	maxRecent  = 20
	maxTracked = 50
)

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

// A Trail belongs to one list of kubeconfig files.
type Trail struct {
	// Steps are those made in the files. A pinned terminal has its own.
	Steps Steps `json:"steps"`
	// Recent holds contexts from every terminal, the latest first.
	Recent []string `json:"recent"`

	path string
}

var format = stored.Format[Trail]{Version: 1}

// Load returns an empty trail if there is none that can be read.
func Load(paths []string) *Trail {
	path := filepath.Join(xdg.State(), "recent", kubeconfig.Hash([]byte(strings.Join(paths, "\n")))+".json")
	t, _ := format.Read(path)
	t.path = path
	return &t
}

// Visit puts a context first among the recent ones.
func (t *Trail) Visit(name string) {
	if name != "" {
		t.Recent = slices.Insert(slices.DeleteFunc(t.Recent, func(other string) bool { return other == name }), 0, name)
		t.Recent = t.Recent[:min(len(t.Recent), maxRecent)]
	}
}

// Save writes the trail. If it cannot, it removes the old one, which would send
// "-" to the wrong place.
func (t *Trail) Save() {
	data, err := format.Encode(*t)
	if err != nil || xdg.SaveQuickly(t.path, data) != nil {
		_ = disk.Remove(t.path)
	}
}
