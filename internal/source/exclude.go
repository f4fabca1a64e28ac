package source

import (
	"context"
	"slices"

	"kcm/internal/settings"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

// An Origin is a saved source with some contexts that come from it.
type Origin struct {
	// Source is empty for the contexts of a sync that is not saved.
	Source   string
	Contexts []merge.Context
}

// Origins says which sources would bring these contexts back. A context can have
// several. One that no sync wrote has none.
func Origins(all *settings.Settings, contexts []merge.Context) []Origin {
	synced := matching(contexts, func(c merge.Context) bool { return c.ID != "" })
	var origins []Origin
	claimed := map[string]bool{}
	for _, name := range all.Sources.Names() {
		last := LastResult(name)
		listed := matching(synced, func(c merge.Context) bool {
			if last == nil || len(last.IDs) == 0 {
				return c.Provider == all.Sources[name].Provider
			}
			return slices.Contains(last.IDs, c.ID)
		})
		for _, c := range listed {
			claimed[c.Name] = true
		}
		origins = append(origins, Origin{name, listed})
	}
	origins = append(origins, Origin{Contexts: matching(synced, func(c merge.Context) bool { return !claimed[c.Name] })})
	return slices.DeleteFunc(origins, func(o Origin) bool { return len(o.Contexts) == 0 })
}

// Excluded says which sources leave these contexts out because of [Origin.Exclude].
func Excluded(all *settings.Settings, contexts []merge.Context) []Origin {
	var origins []Origin
	for _, name := range all.Sources.Names() {
		excluded := matching(contexts, func(c merge.Context) bool {
			return c.ID != "" && slices.ContainsFunc(all.Sources[name].Exclude, func(g settings.Glob) bool {
				return g == exclusion(c) || g == exclusionOfCluster(c) && c.Identity == ""
			})
		})
		if len(excluded) > 0 {
			origins = append(origins, Origin{name, excluded})
		}
	}
	return origins
}

func matching(contexts []merge.Context, keep func(merge.Context) bool) []merge.Context {
	return slices.DeleteFunc(slices.Clone(contexts), func(c merge.Context) bool { return !keep(c) })
}

// Names returns the names of the contexts.
func (o Origin) Names() []string {
	var names []string
	for _, c := range o.Contexts {
		names = append(names, c.Name)
	}
	return names
}

// Exclude makes the source leave the contexts out from now on.
func (o Origin) Exclude(ctx context.Context) error {
	var globs []settings.Glob
	for _, c := range o.Contexts {
		globs = append(globs, exclusion(c))
	}
	return settings.Exclude(ctx, o.Source, globs...)
}

// Readmit takes [Origin.Exclude] back.
func (o Origin) Readmit(ctx context.Context) error {
	var globs []settings.Glob
	for _, c := range o.Contexts {
		globs = append(globs, exclusion(c))
		if c.Identity == "" {
			globs = append(globs, exclusionOfCluster(c))
		}
	}
	return settings.Readmit(ctx, o.Source, globs...)
}

// exclusion returns the glob that leaves out one context, whatever it is called,
// and no other identity on its cluster.
func exclusion(c merge.Context) settings.Glob {
	return settings.Glob(pattern.Literal(c.ID + "#" + c.Identity))
}

// exclusionOfCluster is how the first release excluded a context of the ambient identity.
func exclusionOfCluster(c merge.Context) settings.Glob { return settings.Glob(pattern.Literal(c.ID)) }
