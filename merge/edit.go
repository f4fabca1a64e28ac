package merge

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
)

// Use makes name the current context.
func (p *Plan) Use(name string) error {
	if _, _, err := p.context(name); err != nil {
		return err
	}
	if name == "" {
		return errNoName
	}
	if p.Current() != name {
		p.home().after.CurrentContext = name
	}
	return nil
}

var errNoName = hint.With(errors.New("a context's name cannot be empty"), "check the variable that the name came from")

// checkName fails for a name that no kubeconfig can hold.
func checkName(name string) error {
	switch {
	case name == "":
		return errNoName
	case !utf8.ValidString(name):
		return hint.With(fmt.Errorf("the name %q is not valid UTF-8", name), "set the terminal to UTF-8, or choose a name in ASCII")
	}
	return nil
}

// Unset leaves kubectl with no current context. Every file is cleared, because
// otherwise the next file's choice would take over.
func (p *Plan) Unset() error {
	p.unset()
	return p.readable()
}

func (p *Plan) unset() {
	for _, d := range p.docs {
		d.after.CurrentContext = ""
	}
}

// SetNamespace sets a context's namespace. An empty one removes it.
func (p *Plan) SetNamespace(context, namespace string) error {
	c, _, err := p.context(context)
	if err != nil {
		return err
	}
	c.Namespace = namespace
	return CheckNamespace(namespace)
}

// CheckNamespace fails for a namespace that would make kubectl refuse its context.
func CheckNamespace(namespace string) error {
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return hint.With(fmt.Errorf("%q is not a valid namespace", namespace),
			"use up to 63 lower-case letters, digits and hyphens, with a letter or digit at each end")
	}
	return nil
}

// Rename gives a context a free name. The current context follows.
func (p *Plan) Rename(from, to string) error {
	if _, _, err := p.context(from); err != nil || from == to {
		return err
	}
	if err := p.renameContext(from, to); err != nil {
		return err
	}
	p.report(Change{Action: Renamed, Context: to, Was: from})
	return nil
}

func (p *Plan) renameContext(from, to string) error {
	if err := checkName(to); err != nil {
		return err
	}
	if contexts.get(p, to) != nil {
		return nameTaken(contexts.kind, to)
	}
	wasCurrent := p.Current() == from
	contexts.rename(p, from, to)
	for _, d := range p.docs {
		// A later file's choice may mean its own context of that name.
		if from != "" && d.after.CurrentContext == from && d.after.Contexts[from] == nil {
			d.after.CurrentContext = to
		}
	}
	if wasCurrent && from != "" {
		return p.Use(to)
	}
	return nil
}

// Remove deletes contexts, with the clusters and users that no other context
// needs. If the current context goes, none is current afterwards.
func (p *Plan) Remove(names ...string) error {
	needed := p.references()
	for _, name := range names {
		c, _, err := p.context(name)
		if err != nil {
			return err
		}
		p.report(Change{Action: Removed, Context: name, Detail: p.removeContext(name, c, needed)})
	}
	return nil
}

// removeContext keeps needed up to date, and returns what the user should know.
func (p *Plan) removeContext(name string, c *api.Context, needed map[entryName]int) (note string) {
	_, owner := contexts.find(p, name)
	if name != "" && p.Current() == name {
		p.unset()
		note = "was the current context; none is set now"
	} else if owner.after.CurrentContext == name {
		owner.after.CurrentContext = ""
	}
	p.handOverMark(name)
	contexts.remove(p, name)
	clusters.release(p, name, c, func(c *api.Context) string { return c.Cluster }, needed)
	users.release(p, name, c, func(c *api.Context) string { return c.AuthInfo }, needed)
	if _, d := contexts.find(p, name); d != nil {
		note = joinNotes(note, "another context of this name, in "+d.Path+", now shows")
	}
	return note
}

// release removes the entry that a removed context named, unless another needs it.
func (l list[T]) release(p *Plan, context string, c *api.Context, named func(*api.Context) string, needed map[entryName]int) {
	name := named(c)
	key := entryName{l.key, name}
	needed[key]--
	// A context that the removed one hid must come to show with its own file's entry.
	others := needed[key]
	_, owner := l.find(p, name)
	for _, d := range p.docs {
		if hidden := d.after.Contexts[context]; hidden != nil && named(hidden) == name && d != owner && l.of(d.after)[name] != nil {
			others--
		}
	}
	if others == 0 {
		l.remove(p, name)
	}
}

func joinNotes(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// Put writes every entry of config under its own name, replacing what has that
// name, as "kubectl config set-cluster" and its kin do. Paths must be absolute. One
// that the file already has keeps its form there.
func (p *Plan) Put(config *api.Config) error {
	if err := p.readable(); err != nil {
		return err
	}
	config = config.DeepCopy()
	for name, c := range config.Clusters {
		if old, d := clusters.find(p, name); old != nil {
			keepSpelling(clientcmd.GetClusterFileReferences(old), clientcmd.GetClusterFileReferences(c), d.Path)
		}
		clusters.put(p, name, c)
	}
	for name, u := range config.AuthInfos {
		if old, d := users.find(p, name); old != nil {
			keepSpelling(clientcmd.GetAuthInfoFileReferences(old), clientcmd.GetAuthInfoFileReferences(u), d.Path)
		}
		users.put(p, name, u)
	}
	for _, name := range sortedKeys(config.Contexts) {
		action := Updated
		if contexts.get(p, name) == nil {
			action = Added
		}
		contexts.put(p, name, config.Contexts[name])
		p.report(Change{Action: action, Context: name})
	}
	return nil
}

// keepSpelling gives each path in now its form in old, if that means the same file.
func keepSpelling(old, now []*string, kubeconfigPath string) {
	for i := range min(len(old), len(now)) {
		absolute := *old[i]
		if resolve([]*string{&absolute}, kubeconfigPath); absolute == *now[i] {
			*now[i] = *old[i]
		}
	}
}

// Delete removes the entries that have the names of config's, and no others, as
// "kubectl config delete-context" and its kin do. If the current context goes, none
// is current afterwards.
func (p *Plan) Delete(config *api.Config) error {
	for _, name := range sortedKeys(config.Contexts) {
		if p.Current() == name {
			p.unset()
		}
		p.handOverMark(name)
		contexts.remove(p, name)
		p.report(Change{Action: Removed, Context: name})
	}
	for name := range config.Clusters {
		clusters.remove(p, name)
	}
	for name := range config.AuthInfos {
		users.remove(p, name)
	}
	return p.readable()
}
