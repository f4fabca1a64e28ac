package guard

import (
	"errors"
	"path/filepath"
	"slices"

	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/merge"
)

// formerNames are the names under which rules have protected each cluster. Rules go
// on matching them, so that a rename lifts nothing while removing the rule still does.
type formerNames struct {
	// Names has an entry for a cluster's key, and one for its ID if it has one.
	Names map[string][]string `json:"names"`
}

var formerFormat = stored.Format[formerNames]{Version: 1}

// NamesPath returns the file that holds the names which clusters were protected under.
func NamesPath() string { return filepath.Join(xdg.State(), "protected-names.json") }

func loadFormerNames() formerNames {
	former, _ := formerFormat.Read(NamesPath()) // without it, today's names still count
	if former.Names == nil {
		former.Names = map[string][]string{}
	}
	return former
}

func keysOf(c merge.Context) []string {
	var keys []string
	if key := ClusterKey(c); key != "" {
		keys = append(keys, key)
	}
	if c.ID != "" {
		keys = append(keys, c.Provider+" "+c.ID)
	}
	return keys
}

func (f formerNames) of(c merge.Context) []string {
	if len(f.Names) == 0 {
		return nil
	}
	var names []string
	for _, key := range keysOf(c) {
		names = append(names, f.Names[key]...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// protectsByName reports whether a rule matches c because it has this name.
func (g *Guard) protectsByName(c merge.Context, name string) bool {
	named, nameless := c, c
	named.Name, nameless.Name = name, ""
	for _, condition := range g.conditions {
		if condition.Holds(named) && !condition.Holds(nameless) {
			return true
		}
	}
	return false
}

// Remember stores the names that rules match now, so that they outlast a rename.
func (g *Guard) Remember() error {
	if !g.HasRules() {
		return nil
	}
	g.once.Do(g.survey)
	changed := false
	for _, c := range g.contexts {
		if !g.protectsByName(c, c.Name) {
			continue
		}
		for _, key := range keysOf(c) {
			if !slices.Contains(g.former.Names[key], c.Name) {
				g.former.Names[key], changed = append(g.former.Names[key], c.Name), true
			}
		}
	}
	if !changed {
		return nil
	}
	return saveFormerNames(g.former)
}

// Forget makes rules match c's cluster by today's names alone.
func (g *Guard) Forget(c merge.Context) error {
	former := loadFormerNames()
	for _, key := range keysOf(c) {
		delete(former.Names, key)
	}
	return saveFormerNames(former)
}

func saveFormerNames(former formerNames) error {
	if _, err := formerFormat.Read(NamesPath()); errors.Is(err, stored.ErrNewer) {
		return err
	}
	return formerFormat.Save(NamesPath(), former)
}
