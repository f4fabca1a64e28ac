package merge

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"kcm/internal/kubeconfig"
)

// suspicious is how many contexts a scope, or a whole batch, may lose at once when
// it lists no cluster at all. More than that looks like a fault at the provider.
const suspicious = 3

// An inventory is every cluster that one scope holds.
type inventory struct {
	ids   map[string]bool
	batch *Batch
}

// inventories returns the scopes that were listed whole, by source.
func inventories(batches []Batch) map[string]*inventory {
	all, whole := map[string]map[string]bool{}, map[string]*inventory{}
	for i := range batches {
		b := &batches[i]
		for _, l := range b.Listings {
			// What any listing of a scope saw is present, even if that listing failed later.
			ids := all[l.source()]
			if ids == nil {
				ids = map[string]bool{}
				all[l.source()] = ids
			}
			for _, c := range l.Clusters {
				ids[c.ID] = true
			}
			for _, skip := range l.Skipped {
				ids[skip.ID] = true
			}
			for _, id := range l.Present {
				ids[id] = true
			}
			if l.Complete && l.Err == nil && (whole[l.source()] == nil || b.Prune) {
				whole[l.source()] = &inventory{ids, b}
			}
		}
	}
	// A cluster without an ID could be any of those that seem to be missing.
	maps.DeleteFunc(whole, func(_ string, inv *inventory) bool { return inv.ids[""] })
	return whole
}

func (b *Batch) empty() bool {
	return !slices.ContainsFunc(b.Listings, func(l Listing) bool { return len(l.Clusters)+len(l.Skipped)+len(l.Present) > 0 })
}

// A missing context has lost its cluster in some of its sources.
type missing struct {
	name    string
	batch   *Batch
	sources []string // those that have not lost it, or may not prune it
	emptied []string // those that have lost it and list no cluster at all
}

func (s *syncer) missing(batches []Batch) []missing {
	whole := inventories(batches)
	var found []missing
	for _, name := range sortedKeys(s.marks) {
		m := missing{name: name}
		for _, source := range s.marks[name].Sources() {
			inv := whole[source]
			absent := inv != nil && !inv.ids[s.marks[name].ID]
			if absent && (m.batch == nil || inv.batch.Prune) {
				m.batch = inv.batch
			}
			if absent && len(inv.ids) == 0 {
				m.emptied = append(m.emptied, source)
			}
			if !absent || !inv.batch.Prune {
				m.sources = append(m.sources, source)
			}
		}
		if m.batch != nil {
			found = append(found, m)
		}
	}
	return found
}

// suspiciousLosses returns a test for the losses that are too many to believe.
func suspiciousLosses(found []missing) func(missing) bool {
	byBatch, byScope := map[*Batch]int{}, map[string]int{}
	for _, m := range found {
		byBatch[m.batch]++
		for _, source := range m.emptied {
			byScope[source]++
		}
	}
	return func(m missing) bool {
		return byBatch[m.batch] > suspicious && m.batch.empty() ||
			slices.ContainsFunc(m.emptied, func(source string) bool { return byScope[source] > suspicious })
	}
}

// follow hands a context to a new source that lists its cluster in this run, as
// when a cluster moves between Terraform states. It reports whether there is one.
func (s *syncer) follow(m missing, listedBy map[clusterKey][]string) bool {
	mark := s.marks[m.name]
	at := slices.IndexFunc(listedBy[markKey(mark)], func(source string) bool { return !slices.Contains(mark.Sources(), source) })
	if at >= 0 {
		mark.SetSources(append(m.sources, listedBy[markKey(mark)][at]))
		mark.Write(&contexts.get(s.Plan, m.name).Extensions)
	}
	return at >= 0
}

func (s *syncer) prune(before []File, batches []Batch, work []*wanted) {
	listedBy := map[clusterKey][]string{}
	for _, w := range work {
		listedBy[w.key()] = append(listedBy[w.key()], w.source())
	}
	found := slices.DeleteFunc(s.missing(batches), func(m missing) bool { return s.follow(m, listedBy) })
	isSuspicious := suspiciousLosses(found)
	earlier := sync.OnceValue(func() *Plan {
		if slices.EqualFunc(before, s.docs, func(f File, d *document) bool { return bytes.Equal(f.Data, d.Data) }) {
			return nil
		}
		earlier := NewPlan(before)
		// The sync has done the same with its own.
		earlier.spreadMarks()
		earlier.liftTunnels()
		return earlier
	})
	for _, m := range found {
		c, mark := contexts.get(s.Plan, m.name), s.marks[m.name]
		change := Change{Action: Gone, Context: m.name, ID: mark.ID}
		switch edits := s.edits(m.name); {
		case earlier() != nil && !s.writtenAlike(earlier(), m.name):
			continue
		case !m.batch.Prune:
			change.Detail, change.Hint = "the cluster no longer exists", "sync with --prune to remove the contexts that are gone"
		case len(m.sources) > 0:
			change.Detail = "kept, because " + strings.Join(m.sources, " and ") + " listed it too"
			change.Hint = `sync that source with --prune, or run "kcm rm NAME"`
			mark.SetSources(m.sources)
			mark.Write(&c.Extensions)
		case !m.batch.Force && edits != "":
			change.Detail, change.Hint = "kept, because you changed its "+edits, `run "kcm rm NAME" to remove it all the same`
		case !m.batch.Force && isSuspicious(m):
			change.Detail = "kept, because the provider listed no cluster at all in " + mark.Scope
			change.Hint = "if every cluster there really is gone, sync with --prune --force"
		default:
			change.Action, change.Detail = Removed, s.drop(m.name)
		}
		s.report(change)
	}
}

// writtenAlike reports whether kcm has not written a context since the earlier plan.
func (s *syncer) writtenAlike(earlier *Plan, name string) bool {
	then, now := contexts.get(earlier, name), contexts.get(s.Plan, name)
	if then == nil || !reflect.DeepEqual(kubeconfig.ReadMark(then.Extensions), s.marks[name]) {
		return false
	}
	a, b := clusters.get(earlier, then.Cluster), clusters.get(s.Plan, now.Cluster)
	return b == nil || a != nil && reflect.DeepEqual(kubeconfig.ReadMark(a.Extensions), kubeconfig.ReadMark(b.Extensions))
}

// edits names what the user changed in a context that makes it worth keeping.
func (s *syncer) edits(name string) string {
	c, key := contexts.get(s.Plan, name), markKey(s.marks[name])
	if cluster := clusters.get(s.Plan, c.Cluster); cluster != nil {
		if m := ownMark(cluster.Extensions, key, true); m == nil || m.Hashes[serverUnit.name] != serverUnit.hash(cluster) {
			return "server"
		}
	}
	if user, d := users.find(s.Plan, c.AuthInfo); user != nil {
		m := ownMark(user.Extensions, key, false)
		if m == nil {
			return "credential"
		}
		user = resolvedUser(user, d)
		for _, u := range userUnits(user, m.Hashes) {
			if last, written := m.Hashes[u.name]; (written || u.name == credentialUnit.name) && last != u.hash(user) {
				return "credential"
			}
		}
	}
	return ""
}

func (s *syncer) drop(name string) (note string) {
	c, key := contexts.get(s.Plan, name), markKey(s.marks[name])
	// Entries that the user pointed the context at are not kcm's to remove.
	if cluster := clusters.get(s.Plan, c.Cluster); cluster != nil && ownMark(cluster.Extensions, key, true) == nil {
		s.needed[entryName{clusters.key, c.Cluster}]++
	}
	if user := users.get(s.Plan, c.AuthInfo); user != nil && ownMark(user.Extensions, key, false) == nil {
		s.needed[entryName{users.key, c.AuthInfo}]++
	}
	delete(s.marks, name)
	s.contexts[key] = slices.DeleteFunc(s.contexts[key], func(other string) bool { return other == name })
	return s.removeContext(name, c, s.needed)
}
