package guard

import (
	"errors"
	"slices"

	"kcm/merge"
)

// MemoryPaths returns the file and the folder that [Guard.Remember] writes.
func MemoryPaths() []string { return []string{namesPath(), recordFolder()} }

// Remember stores what the rules match now. Today's rules go on matching that, so no
// change to a kubeconfig lifts protection, while removing the rule still does.
func (g *Guard) Remember() error {
	if !g.HasRules() {
		return nil
	}
	g.once.Do(g.survey)
	return errors.Join(g.rememberNames(), g.rememberSynced())
}

func (g *Guard) rememberNames() error {
	changed := false
	for _, c := range g.contexts {
		if g.protectsByName(c) && g.names.add(c) {
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return g.names.save()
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

func (g *Guard) rememberSynced() error {
	seen := map[string]bool{}
	for _, c := range g.contexts {
		// Of two copies of a context, only the first is kept, or each would replace the other.
		key := recordKey(c)
		if c.ID == "" || seen[key] || g.records[key] == "" && g.ownAccess(c) == "" {
			continue
		}
		seen[key] = true
		if err := g.records.update(c); err != nil {
			return err
		}
	}
	return nil
}

// Remembered returns the synced contexts that were protected, and that the kubeconfigs lack.
func (g *Guard) Remembered() []merge.Context {
	g.once.Do(g.survey)
	return g.absent
}

func (g *Guard) isAbsent(c merge.Context) bool {
	return slices.ContainsFunc(g.absent, func(former merge.Context) bool { return recordKey(former) == recordKey(c) })
}

// Forget makes rules match c's cluster by today's contexts alone.
func (g *Guard) Forget(c merge.Context) error {
	names, records := loadFormerNames(), listRecords()
	names.remove(c)
	for _, former := range records.read() {
		if !SameCluster(c, former) {
			continue
		}
		names.remove(former)
		if err := records.remove(recordKey(former)); err != nil {
			return err
		}
	}
	return names.save()
}
