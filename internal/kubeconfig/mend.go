package kubeconfig

import (
	"fmt"
	"slices"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
)

// Mend quotes the values that need it and settles repeated names, and says what
// it did. No entry is lost: a repeat that differs from the first gets a new name.
// A file with any other problem comes back as it is.
func Mend(data []byte) (mended []byte, notes []string) {
	if Faultless(data) {
		return data, nil
	}
	doc, problems := Inspect(data)
	if len(problems) == 0 || slices.ContainsFunc(problems, func(p Problem) bool { return !p.Fixable() }) {
		return data, nil
	}
	m := mender{root: doc.Edit()}
	for _, p := range problems {
		if p.Quote != nil {
			p.Quote()
			m.notef("quoted the value on line %d", p.Line)
		}
	}
	m.settle("clusters", "cluster")
	m.settle("users", "user")
	m.settle("contexts", "context")
	mended, err := doc.Bytes()
	if err != nil {
		return data, nil
	}
	if _, err := Load("", mended); err != nil {
		return data, nil
	}
	return mended, m.notes
}

type mender struct {
	root  *yamledit.Node
	notes []string
}

func (m *mender) notef(format string, args ...any) {
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
}

func (m *mender) settle(list, kind string) {
	entries := m.root.Get(list).Elements()
	places, taken := map[string][]int{}, map[string]bool{}
	var repeated []string
	for i, entry := range entries {
		name := Name(entry)
		if places[name], taken[name] = append(places[name], i), true; len(places[name]) == 2 {
			repeated = append(repeated, name)
		}
	}
	for _, c := range m.root.Get("contexts").Elements() {
		taken[c.Get("context").Get(kind).Text()] = true
	}
	for _, name := range repeated {
		var bodies []*yamledit.Node
		var names []string
		for _, i := range places[name] {
			body, final := entries[i].Copy(), name
			if first := slices.IndexFunc(bodies, func(b *yamledit.Node) bool { return yamledit.Equal(b, body) }); first >= 0 {
				final = names[first]
				m.notef("removed the exact copy of %s %q on line %d", kind, name, entries[i].Line())
				m.root.Edit(list, yamledit.Sequence).Place(i).Remove()
			} else if len(bodies) > 0 {
				final = text.FirstFree(name, func(n string) bool { return taken[n] })
				taken[final] = true
				m.notef("renamed the %s %q on line %d to %q", kind, name, entries[i].Line(), final)
				m.root.Edit(list, yamledit.Sequence).Place(i).Edit(yamledit.Mapping).Set("name", yamledit.String(final))
			}
			bodies, names = append(bodies, body), append(names, final)
		}
		switch {
		case !slices.ContainsFunc(names, func(n string) bool { return n != name }):
		case kind == "context":
			m.clearIfCurrent(name)
		default:
			m.repoint(kind, name, names)
		}
	}
}

// repoint deals with the contexts that named one of several different entries.
// Files that were pasted together have as many of each, in the same order.
func (m *mender) repoint(kind, name string, names []string) {
	contexts := m.root.Get("contexts").Elements()
	var users []int
	for i, c := range contexts {
		if c.Get("context").Get(kind).Text() == name {
			users = append(users, i)
			m.clearIfCurrent(Name(c))
		}
	}
	for n, i := range users {
		if len(users) != len(names) {
			m.notef("context %q uses the first %s named %q; check that this is right", Name(contexts[i]), kind, name)
		} else if names[n] != name {
			m.notef("the context on line %d now uses %s %q, going by their order", contexts[i].Line(), kind, names[n])
			entry := m.root.Edit("contexts", yamledit.Sequence).Place(i).Edit(yamledit.Mapping)
			entry.Edit("context", yamledit.Mapping).Set(kind, yamledit.String(names[n]))
		}
	}
}

// clearIfCurrent keeps kubectl from going on with a context whose meaning was a guess.
func (m *mender) clearIfCurrent(context string) {
	if context != "" && m.root.Get("current-context").Text() == context {
		m.root.Set("current-context", yamledit.String(""))
		m.notef("cleared the current context, because %q could mean more than one thing", context)
	}
}

// Visible returns the file without the content that kubectl ignores.
func Visible(data []byte) ([]byte, error) {
	doc, err := yamledit.Parse(data)
	if err != nil {
		return nil, err
	}
	_, later := LaterDocuments(doc)
	doc.Truncate(len(later))
	for key := range doc.Root().Pairs() {
		doc.Edit().DropOverridden(key.Text())
	}
	return doc.Bytes()
}
