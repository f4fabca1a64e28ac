package settings

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"kcm/internal/index/shortname"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// Aliases are short names, each with the name of its context.
type Aliases map[string]string

// Names returns the aliases, sorted.
func (a Aliases) Names() []string { return slices.Sorted(maps.Keys(a)) }

// ByContext returns the aliases of each context, the shortest first.
func (a Aliases) ByContext() map[string][]string {
	names := a.Names()
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	of := map[string][]string{}
	for _, name := range names {
		of[a[name]] = append(of[a[name]], name)
	}
	return of
}

// Short returns a context's shortest alias, or else the shortest form of its name that
// no other of the contexts has.
func (a Aliases) Short(name string, contexts []string) string {
	for _, alias := range a.ByContext()[name] {
		if !slices.Contains(contexts, alias) {
			return alias
		}
	}
	// A short form that is another context's alias would point at the wrong cluster.
	return shortname.Of(name, slices.Concat(contexts, a.Names()))
}

// keepNames puts back the aliases and favourites that a later layer's empty key wiped.
func keepNames(now, earlier *Settings) {
	if now.Aliases == nil {
		now.Aliases = earlier.Aliases
	}
	if now.Favourites == nil {
		now.Favourites = earlier.Favourites
	}
	// An empty value is how a later layer takes back an alias.
	maps.DeleteFunc(now.Aliases, func(_, context string) bool { return context == "" })
}

// SetAlias makes name stand for a context.
func SetAlias(ctx context.Context, name, target string) error {
	return editRoot(ctx, func(_ *Settings, root *yamledit.Node) error {
		root.Edit("aliases", yamledit.Mapping).Set(name, yamledit.String(target))
		return nil
	})
}

// RemoveAlias takes an alias away, also one that an earlier layer defines.
func RemoveAlias(ctx context.Context, name string) error {
	err := editRoot(ctx, func(s *Settings, root *yamledit.Node) error {
		if s.Aliases[name] == "" {
			return noAlias(name, s.Aliases)
		}
		root.Edit("aliases", yamledit.Mapping).Delete(name)
		return nil
	})
	if err != nil {
		return err
	}
	left, err := Load()
	if err != nil || left.Aliases[name] == "" {
		return err
	}
	return SetAlias(ctx, name, "")
}

func noAlias(name string, aliases Aliases) error {
	err := fmt.Errorf("there is no alias %q", name)
	if near := text.Nearest(name, aliases.Names()); near != "" {
		return hint.With(err, `the nearest is %q; run "kcm alias" to see them all`, near)
	}
	return hint.With(err, `run "kcm alias" to see them`)
}

// SetFavourite adds a context to the favourites, or takes it out.
func SetFavourite(ctx context.Context, name string, favourite bool) error {
	return editRoot(ctx, func(s *Settings, root *yamledit.Node) error {
		list := editFavourites(s, root)
		for _, place := range list.Places() {
			if place.Value().Text() == name {
				place.Remove()
			}
		}
		if favourite {
			list.Append(yamledit.String(name))
		}
		return nil
	})
}

// editFavourites returns the last layer's list. That replaces the list of an
// earlier layer, so it starts as a copy.
func editFavourites(s *Settings, root *yamledit.Node) *yamledit.Node {
	isNew := root.Get("favourites").Null()
	list := root.Edit("favourites", yamledit.Sequence)
	if isNew {
		for _, name := range s.Favourites {
			list.Append(yamledit.String(name))
		}
	}
	return list
}

// contextKey is the option by which a source names a context to work through.
const contextKey = "context"

// context returns the value of [contextKey], or "".
func (s Source) context() string { return s.Options[contextKey].Value }

// Mentions reports whether a context is a favourite, has an alias, or is named by a source.
func (s *Settings) Mentions(name string) bool {
	for _, source := range s.Sources {
		if source.context() == name {
			return true
		}
	}
	return slices.Contains(s.Favourites, name) || slices.Contains(slices.Collect(maps.Values(s.Aliases)), name)
}

// FollowRenames points aliases, sources and favourites at the new names of their contexts.
func FollowRenames(ctx context.Context, newNames map[string]string) error {
	return editRoot(ctx, func(s *Settings, root *yamledit.Node) error {
		for _, alias := range s.Aliases.Names() {
			if name, ok := newNames[s.Aliases[alias]]; ok {
				root.Edit("aliases", yamledit.Mapping).Set(alias, yamledit.String(name))
			}
		}
		for _, source := range s.Sources.Names() {
			if name, ok := newNames[s.Sources[source].context()]; ok {
				root.Edit("sources", yamledit.Mapping).Edit(source, yamledit.Mapping).Set(contextKey, yamledit.String(name))
			}
		}
		if !slices.ContainsFunc(s.Favourites, func(name string) bool { return newNames[name] != "" }) {
			return nil
		}
		for _, place := range editFavourites(s, root).Places() {
			if name, ok := newNames[place.Value().Text()]; ok {
				place.Set(yamledit.String(name))
			}
		}
		return nil
	})
}
