package guard

import (
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/merge"
)

// A memory is what rules have matched in the past. Today's rules go on matching it, so
// that no change to a kubeconfig lifts protection while removing the rule still does.
type memory struct {
	// Names are those under which each cluster was protected. There is an entry for a
	// cluster's key, and one for its ID if it has one.
	Names map[string][]string `json:"names"`
	// Synced are the synced contexts that were protected, by [syncedKey]. Their tags and
	// facts outlast a mark that another tool overwrites, and hold in every kubeconfig.
	Synced map[string]merge.Context `json:"synced,omitempty"`
}

var memoryFormat = stored.Format[memory]{Version: 1}

// MemoryPath returns the file that holds what rules have matched.
func MemoryPath() string { return filepath.Join(xdg.State(), "protected-names.json") }

func loadMemory() memory {
	m, _ := memoryFormat.Read(MemoryPath()) // without it, today's contexts still count
	if m.Names == nil {
		m.Names = map[string][]string{}
	}
	if m.Synced == nil {
		m.Synced = map[string]merge.Context{}
	}
	return m
}

func (m memory) save() error {
	if _, err := memoryFormat.Read(MemoryPath()); errors.Is(err, stored.ErrNewer) {
		return err
	}
	return memoryFormat.Save(MemoryPath(), m)
}

func idKey(c merge.Context) string { return c.Provider + " " + c.ID }

func syncedKey(c merge.Context) string { return idKey(c) + " " + c.Identity }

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

func (m memory) namesOf(c merge.Context) []string {
	if len(m.Names) == 0 {
		return nil
	}
	var names []string
	for _, key := range keysOf(c) {
		names = append(names, m.Names[key]...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// absentFrom returns the remembered contexts that are not among those present. Tags
// belong to a cluster, so each takes them from any context of its cluster that is.
func (m memory) absentFrom(present []merge.Context) []merge.Context {
	if len(m.Synced) == 0 {
		return nil
	}
	left, tags := maps.Clone(m.Synced), map[string]map[string]string{}
	for _, c := range present {
		delete(left, syncedKey(c))
		tags[idKey(c)] = c.Tags
	}
	var absent []merge.Context
	for _, key := range slices.Sorted(maps.Keys(left)) {
		c := left[key]
		if now, found := tags[idKey(c)]; found {
			c.Tags = now
		}
		absent = append(absent, c)
	}
	return absent
}

// noteName reports whether c's name is news.
func (m memory) noteName(c merge.Context) (changed bool) {
	for _, key := range keysOf(c) {
		if !slices.Contains(m.Names[key], c.Name) {
			m.Names[key], changed = append(m.Names[key], c.Name), true
		}
	}
	return changed
}

// noteSynced keeps what rules and tokens need of c, and reports whether that is news.
func (m memory) noteSynced(c merge.Context) (changed bool) {
	kept := merge.Context{Name: c.Name, Server: c.Server, Provider: c.Provider, ID: c.ID, Identity: c.Identity}
	// These are in the form that the file gives back.
	kept.CAExpiry = c.CAExpiry.UTC()
	if len(c.Facts) > 0 {
		kept.Facts = c.Facts
	}
	if len(c.Tags) > 0 {
		kept.Tags = c.Tags
	}
	changed = !reflect.DeepEqual(m.Synced[syncedKey(c)], kept)
	m.Synced[syncedKey(c)] = kept
	return changed
}

// protectsByName reports whether a rule matches c because of its name.
func (g *Guard) protectsByName(c merge.Context) bool {
	nameless := c
	nameless.Name = ""
	for _, condition := range g.conditions {
		if condition.Holds(c) && !condition.Holds(nameless) {
			return true
		}
	}
	return false
}

// Remember stores what the rules match now.
func (g *Guard) Remember() error {
	if !g.HasRules() {
		return nil
	}
	g.once.Do(g.survey)
	changed := false
	seen := map[string]bool{}
	for _, c := range g.contexts {
		if g.protectsByName(c) && g.memory.noteName(c) {
			changed = true
		}
		// Of two copies of a context, only the first is kept, or each would replace the other.
		key := syncedKey(c)
		if c.ID == "" || seen[key] {
			continue
		}
		seen[key] = true
		if _, known := g.memory.Synced[key]; (known || g.ownAccess(c) != "") && g.memory.noteSynced(c) {
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return g.memory.save()
}

// Remembered returns the contexts that were protected, and that the kubeconfigs lack.
func (g *Guard) Remembered() []merge.Context {
	g.once.Do(g.survey)
	return g.absent
}

func (g *Guard) isAbsent(c merge.Context) bool {
	return slices.ContainsFunc(g.absent, func(former merge.Context) bool { return syncedKey(former) == syncedKey(c) })
}

// Forget makes rules match c's cluster by today's contexts alone.
func (g *Guard) Forget(c merge.Context) error {
	m := loadMemory()
	for _, key := range keysOf(c) {
		delete(m.Names, key)
	}
	for key, former := range m.Synced {
		if SameCluster(c, former) {
			delete(m.Synced, key)
			delete(m.Names, idKey(former))
		}
	}
	return m.save()
}
