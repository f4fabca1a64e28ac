package source

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"kcm/internal/settings"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/internal/text/tmpl"
	"kcm/merge"
)

// A filter chooses and names clusters, in the same way for every provider.
type filter struct {
	include, exclude pattern.Set
	tags             map[string]pattern.Set
	namespace        string
	name             func(nameFields) (string, error)
}

// nameFields are what a name template can use. Name is the default name.
type nameFields struct {
	Name, Cluster, Region, Account, AccountName, Profile, Role, Version, Provider string

	Tags map[string]string
}

func newFilter(s settings.Source) (f *filter, err error) {
	f = &filter{namespace: s.Namespace, tags: map[string]pattern.Set{}}
	if f.include, err = settings.Compile(s.Include...); err != nil {
		return nil, err
	}
	if f.exclude, err = settings.Compile(s.Exclude...); err != nil {
		return nil, err
	}
	for key, value := range s.Tags {
		if f.tags[key], err = settings.Compile(value); err != nil {
			return nil, err
		}
	}
	if s.NameTemplate != "" {
		if f.name, err = tmpl.Parse[nameFields](s.NameTemplate); err != nil {
			return nil, err
		}
	}
	return f, merge.CheckNamespace(s.Namespace)
}

// apply moves the clusters that are not wanted to Present, so none is pruned.
func (f *filter) apply(l merge.Listing) merge.Listing {
	clusters, skipped := l.Clusters, l.Skipped
	l.Clusters, l.Skipped, l.Present = nil, nil, slices.Clone(l.Present)
	for _, skip := range skipped {
		// Little is known of a skipped cluster, so only its own name can rule it out.
		unwanted := skip.Err == nil && len(f.include) > 0 && !f.include.Match(skip.Name, skip.ID)
		if unwanted || f.exclude.Match(skip.Name, skip.ID, skip.ID+"#") {
			l.Present = append(l.Present, skip.ID)
		} else {
			l.Skipped = append(l.Skipped, skip)
		}
	}
	for _, c := range clusters {
		name, err := f.nameOf(l.Provider, c)
		switch {
		case !f.wants(c, name):
			l.Present = append(l.Present, c.ID)
		case err != nil:
			l.Skipped = append(l.Skipped, merge.Skip{ID: c.ID, Name: c.Name, Err: err})
		default:
			c.Name, c.Namespace = name, cmp.Or(f.namespace, c.Namespace)
			l.Clusters = append(l.Clusters, c)
		}
	}
	return l
}

func (f *filter) wants(c merge.Cluster, name string) bool {
	for key, set := range f.tags {
		if value, ok := c.Tags[key]; !ok || !set.Match(value) {
			return false
		}
	}
	names := []string{cmp.Or(c.Facts["cluster"], c.Name), c.Name, name, c.ID, c.ID + "#" + c.Identity}
	return (len(f.include) == 0 || f.include.Match(names...)) && !f.exclude.Match(names...)
}

func (f *filter) nameOf(provider string, c merge.Cluster) (string, error) {
	if f.name == nil {
		return c.Name, nil
	}
	name, err := f.name(nameFields{
		Name: c.Name, Cluster: cmp.Or(c.Facts["cluster"], c.Name), Region: c.Facts["region"],
		Account: c.Facts["account"], AccountName: cmp.Or(c.Facts["accountName"], c.Facts["account"]),
		Profile: c.Facts["profile"], Role: c.Facts["role"], Version: c.Facts["version"], Provider: provider, Tags: c.Tags,
	})
	if name = strings.TrimSpace(name); err == nil && name == "" {
		err = hint.With(errors.New("the name template gives it no name"), "use a field that every cluster has, such as {{.Cluster}}")
	}
	return name, err
}
