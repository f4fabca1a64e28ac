package merge

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
)

// renderAtOnce is render in a single edit.
func (d *document) renderAtOnce() ([]byte, error) {
	if sameConfig(d.before, d.after) {
		return d.base, nil
	}
	folded := kubeconfig.Fold(d.base, d.touches)
	data, err := d.checkedEdit(folded)
	if err != nil && len(folded.Hidden) > 0 && len(data) <= kubeconfig.MaxSize {
		data, err = d.checkedEdit(kubeconfig.Folded{Text: d.base})
	}
	if len(data) > kubeconfig.MaxSize {
		return nil, kubeconfig.TooLarge(d.Path + " with this change")
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s was left as it is: %w", d.Path, err),
			`its YAML has a form that kcm cannot edit safely; "kubectl config view --raw" prints it in a plain one`)
	}
	return data, nil
}

// checkedEdit fails unless kubectl reads the whole of the edited file as intended.
func (d *document) checkedEdit(folded kubeconfig.Folded) ([]byte, error) {
	data, err := d.edit(folded)
	if err != nil {
		return nil, err
	}
	if got, err := kubeconfig.Load(d.Path, data); err != nil || !sameConfig(got, d.after) {
		return data, errors.New("kubectl would not read the edited file as intended")
	}
	return data, nil
}

// touches reports whether the plan changes the entry that had this name.
func (d *document) touches(list, name string) bool {
	if _, renamed := d.renamed[entryName{list, name}]; renamed {
		return true
	}
	switch list {
	case clusters.key:
		return clusters.changed(d, name)
	case contexts.key:
		return contexts.changed(d, name)
	}
	return users.changed(d, name)
}

func (l list[T]) changed(d *document, name string) bool {
	return !l.same(l.of(d.before)[name], l.of(d.after)[name])
}

func sameConfig(a, b *api.Config) bool {
	return a.CurrentContext == b.CurrentContext && clusters.sameIn(a, b) && contexts.sameIn(a, b) && users.sameIn(a, b) &&
		reflect.DeepEqual(a.Extensions, b.Extensions) && reflect.DeepEqual(a.Preferences, b.Preferences)
}

func (d *document) edit(folded kubeconfig.Folded) ([]byte, error) {
	doc, err := yamledit.Parse(folded.Text)
	if err != nil {
		return nil, err
	}
	blank := doc.Root().Null()
	root := doc.Edit()
	if blank {
		root.Set("apiVersion", yamledit.String("v1"))
		root.Set("kind", yamledit.String("Config"))
		root.Set("current-context", yamledit.String(""))
		for _, key := range kubeconfig.Lists {
			root.Edit(key, yamledit.Sequence)
		}
	}
	if d.before.CurrentContext != d.after.CurrentContext {
		root.Set("current-context", yamledit.String(d.after.CurrentContext))
	}
	err = errors.Join(clusters.edit(d, root, folded), contexts.edit(d, root, folded), users.edit(d, root, folded))
	if err != nil {
		return nil, err
	}
	edited, err := doc.Bytes()
	if err != nil {
		return nil, err
	}
	return folded.Unfold(edited), nil
}

func (l list[T]) edit(d *document, root *yamledit.Node, folded kubeconfig.Folded) error {
	if l.sameIn(d.before, d.after) {
		return nil
	}
	before, after := l.of(d.before), l.of(d.after)
	seq := root.Edit(l.key, yamledit.Sequence)

	// A name that an entry was renamed to no longer belongs to its old holder.
	taken := map[string]bool{}
	for old, name := range d.renamed {
		if old.list == l.key && before[old.name] != nil {
			taken[name] = true
		}
	}
	written := map[string]bool{}
	for _, name := range folded.Hidden[l.key] {
		written[name] = true
	}
	for _, place := range seq.Places() {
		old := kubeconfig.Name(place.Value())
		name, renamed := d.renamed[entryName{l.key, old}]
		if !renamed {
			name = old
		}
		if after[name] == nil || taken[name] && !renamed {
			place.Remove()
			continue
		}
		written[name] = true
		if name != old {
			place.Edit(yamledit.Mapping).Set("name", yamledit.String(name))
		}
		if !l.same(before[old], after[name]) {
			from, errFrom := l.encode(before[old])
			to, errTo := l.encode(after[name])
			if err := errors.Join(errFrom, errTo); err != nil {
				return err
			}
			patchMapping(place.Edit(yamledit.Mapping).Edit(l.kind, yamledit.Mapping), from, to)
		}
	}
	for _, name := range sortedKeys(after) {
		if written[name] {
			continue
		}
		body, err := l.encode(after[name])
		if err != nil {
			return err
		}
		entry := yamledit.New(yamledit.Mapping)
		entry.Set("name", yamledit.String(name))
		entry.Set(l.kind, body)
		seq.Append(entry)
	}
	return nil
}

// patchMapping changes in n only what differs between from and to. Keys that
// neither knows stay.
func patchMapping(n, from, to *yamledit.Node) {
	for key := range from.Pairs() {
		if to.Get(key.Text()) == nil {
			n.Delete(key.Text())
		}
	}
	for k, value := range to.Pairs() {
		key := k.Text()
		old := from.Get(key)
		all := func(kind yamledit.Kind) bool { return old.Is(kind) && value.Is(kind) && n.Get(key).Is(kind) }
		switch {
		case yamledit.Equal(old, value):
		case all(yamledit.Mapping):
			patchMapping(n.Edit(key, yamledit.Mapping), old, value)
		case all(yamledit.Sequence):
			patchSequence(n.Edit(key, yamledit.Sequence), old.Elements(), value.Elements(), key == "extensions")
		default:
			n.Set(key, value)
		}
	}
}

// patchSequence pairs elements by position, or by name where order has no meaning.
func patchSequence(n *yamledit.Node, from, to []*yamledit.Node, byName bool) {
	named := func(elements []*yamledit.Node, like *yamledit.Node) int {
		return slices.IndexFunc(elements, func(e *yamledit.Node) bool { return kubeconfig.Name(e) == kubeconfig.Name(like) })
	}
	for i, place := range n.Places() {
		next := 0
		if byName {
			i, next = named(from, place.Value()), named(to, place.Value())
		}
		// A named element that is not wanted goes, so that the rest stay in place.
		if len(to) == 0 || i < 0 || i >= len(from) || named(to, from[i]) < 0 {
			place.Remove()
			continue
		}
		switch value := to[next]; {
		case yamledit.Equal(from[i], value):
		case from[i].Is(yamledit.Mapping) && value.Is(yamledit.Mapping):
			patchMapping(place.Edit(yamledit.Mapping), from[i], value)
		default:
			place.Set(value)
		}
		to = slices.Delete(to, next, next+1)
	}
	for _, value := range to {
		n.Append(value)
	}
}
