package guard

import (
	"errors"
	"path/filepath"
	"slices"

	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/merge"
)

// formerNames are the names under which rules have protected each cluster.
type formerNames struct {
	// Names has an entry for a cluster's key, and one for its ID if it has one.
	Names map[string][]string `json:"names"`
}

var namesFormat = stored.Format[formerNames]{Version: 1}

func namesPath() string { return filepath.Join(xdg.State(), "protected-names.json") }

func loadFormerNames() formerNames {
	former, _ := namesFormat.Read(namesPath()) // without it, today's names still count
	if former.Names == nil {
		former.Names = map[string][]string{}
	}
	return former
}

func (f formerNames) save() error {
	if _, err := namesFormat.Read(namesPath()); errors.Is(err, stored.ErrNewer) {
		return err
	}
	return namesFormat.Save(namesPath(), f)
}

func idKey(c merge.Context) string { return c.Provider + " " + c.ID }

func keysOf(c merge.Context) []string {
	var keys []string
	if key := ClusterKey(c); key != "" {
		keys = append(keys, key)
	}
	if c.ID != "" {
		keys = append(keys, idKey(c))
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

// add reports whether c's name is news.
func (f formerNames) add(c merge.Context) (changed bool) {
	for _, key := range keysOf(c) {
		if !slices.Contains(f.Names[key], c.Name) {
			f.Names[key], changed = append(f.Names[key], c.Name), true
		}
	}
	return changed
}

func (f formerNames) remove(c merge.Context) {
	for _, key := range keysOf(c) {
		delete(f.Names, key)
	}
}
