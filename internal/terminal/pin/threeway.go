package pin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// maxRemovals is how many contexts a pin can lose before it counts as overwritten.
const maxRemovals = 3

// A threeWay merges what tools have changed in a pin with what has changed in the
// real files. It loses no entry of either side.
type threeWay struct {
	// written is what kcm wrote to the pin, pinned what is there now, and real what
	// the real files hold.
	written, pinned, real *api.Config
	// trusted says that pinned was edited from written. If not, what it lacks was not
	// removed, and what differs may not be newer.
	trusted bool

	// put and removed are the entries to write and to delete.
	put, removed *api.Config
	// renamed maps contexts' old names to their new ones. keptAs has the names under
	// which the pin's side of a context is kept, if both sides changed it.
	renamed, keptAs map[string]string
	added, notes    []string
}

func newThreeWay(written, pinned, real *api.Config, trusted bool) *threeWay {
	return &threeWay{
		written: written, pinned: pinned, real: real, trusted: trusted,
		put: api.NewConfig(), removed: api.NewConfig(),
		renamed: map[string]string{}, keptAs: map[string]string{},
	}
}

func (m *threeWay) apply(plan *merge.Plan) error {
	m.undoElisions()
	m.undoDetours()
	m.findRenames()
	m.checkOverwrite()
	for _, from := range sortedKeys(m.renamed) {
		if err := plan.Rename(from, m.renamed[from]); err != nil {
			return err
		}
		for _, config := range []*api.Config{m.written, m.real} {
			config.Contexts[m.renamed[from]] = config.Contexts[from]
			delete(config.Contexts, from)
		}
	}
	clustersKeptAs := clusters.mergeEdits(m)
	usersKeptAs := users.mergeEdits(m)
	m.prepareContexts(clustersKeptAs, usersKeptAs)
	m.keptAs = contexts.mergeEdits(m)
	for _, name := range sortedKeys(m.put.Contexts) {
		m.bringAlong(m.put.Contexts[name])
		if m.real.Contexts[name] == nil {
			m.added = append(m.added, name)
		}
	}
	if m.trusted {
		m.mergeRemovals()
	}
	if err := plan.Put(m.put); err != nil {
		return err
	}
	return plan.Delete(m.removed)
}

// undoElisions takes an entry for unchanged if it has been through "kubectl config
// view", which puts a placeholder where a secret was.
func (m *threeWay) undoElisions() {
	for name, u := range m.pinned.AuthInfos {
		if was := m.written.AuthInfos[name]; kubeconfig.ElidedUser(u) && was != nil {
			m.pinned.AuthInfos[name] = was
		}
	}
	for name, c := range m.pinned.Clusters {
		if was := m.written.Clusters[name]; kubeconfig.ElidedCluster(c) && was != nil {
			m.pinned.Clusters[name] = was
		}
	}
}

// lost returns the contexts that the pin no longer has under any name.
func (m *threeWay) lost() []string {
	return slices.DeleteFunc(sortedKeys(m.written.Contexts), func(name string) bool {
		_, renamed := m.renamed[name]
		return renamed || m.pinned.Contexts[name] != nil
	})
}

// findRenames pairs each lost context with a new one that has its cluster and user.
func (m *threeWay) findRenames() {
	fresh := slices.DeleteFunc(sortedKeys(m.pinned.Contexts), func(name string) bool {
		return name == "" || m.written.Contexts[name] != nil || m.real.Contexts[name] != nil
	})
	for _, from := range m.lost() {
		was := m.written.Contexts[from]
		i := slices.IndexFunc(fresh, func(name string) bool {
			c := m.pinned.Contexts[name]
			return c.Cluster == was.Cluster && c.AuthInfo == was.AuthInfo
		})
		if i >= 0 && m.trusted && m.real.Contexts[from] != nil {
			m.renamed[from] = fresh[i]
			fresh = slices.Delete(fresh, i, i+1)
		}
	}
}

// checkOverwrite stops trusting a pin that has lost many contexts, or all that it had.
func (m *threeWay) checkOverwrite() {
	lost := len(m.lost())
	clusterLeft := slices.ContainsFunc(sortedKeys(m.written.Clusters), func(name string) bool { return m.pinned.Clusters[name] != nil })
	emptied := lost == len(m.written.Contexts) && !clusterLeft
	if m.trusted && (lost > maxRemovals || emptied) {
		m.trusted, m.renamed = false, map[string]string{}
		m.notes = append(m.notes, "another tool overwrote this terminal's kubeconfig; kcm kept what was new and removed nothing")
	}
}

// prepareContexts takes namespaces out of the comparison, since they stay with the
// terminal. It points the contexts that a tool has worked on at the pin's side of a
// cluster or user that both sides changed.
func (m *threeWay) prepareContexts(clustersKeptAs, usersKeptAs map[string]string) {
	for name, c := range m.pinned.Contexts {
		was, real := m.written.Contexts[name], m.real.Contexts[name]
		if real != nil {
			c.Namespace = real.Namespace
		}
		if was != nil {
			was.Namespace = c.Namespace
		}
		edited := !contexts.same(c, was)
		if keptAs, ok := clustersKeptAs[c.Cluster]; ok && (edited || name == m.pinned.CurrentContext) {
			m.pinned.Clusters[keptAs] = m.pinned.Clusters[c.Cluster]
			c.Cluster = keptAs
			delete(m.written.Contexts, name) // so the real context is kept too
		}
		if keptAs, ok := usersKeptAs[c.AuthInfo]; ok && (edited || !m.trusted) {
			c.AuthInfo = keptAs
		}
	}
}

// bringAlong puts back a cluster or user that c needs and the real files have lost.
func (m *threeWay) bringAlong(c *api.Context) {
	if m.real.Clusters[c.Cluster] == nil && m.pinned.Clusters[c.Cluster] != nil {
		m.put.Clusters[c.Cluster] = m.pinned.Clusters[c.Cluster]
	}
	if m.real.AuthInfos[c.AuthInfo] == nil && m.pinned.AuthInfos[c.AuthInfo] != nil {
		m.put.AuthInfos[c.AuthInfo] = m.pinned.AuthInfos[c.AuthInfo]
	}
}

func (m *threeWay) mergeRemovals() {
	for name, was := range m.written.Contexts {
		if real := m.real.Contexts[name]; real != nil {
			was.Namespace = real.Namespace
		}
	}
	contexts.mergeRemovals(m)
	clusters.mergeRemovals(m)
	users.mergeRemovals(m)
	// The tool cannot have meant to break a context that it did not see.
	for name, c := range m.real.Contexts {
		if m.pinned.Contexts[name] == nil && m.removed.Contexts[name] == nil {
			delete(m.removed.Clusters, c.Cluster)
			delete(m.removed.AuthInfos, c.AuthInfo)
		}
	}
}

// current returns the real files' name for the pin's current context.
func (m *threeWay) current() string {
	if name, ok := m.keptAs[m.pinned.CurrentContext]; ok {
		return name
	}
	return m.pinned.CurrentContext
}

// currentServer returns the server of the pin's current context, unless that has a detour.
func (m *threeWay) currentServer() (string, bool) {
	cluster := m.pinned.Clusters[m.pinned.Contexts[m.pinned.CurrentContext].Cluster]
	if cluster == nil {
		return "", false
	}
	return cluster.Server, true
}

// changedDestination reports whether a tool has edited the cluster of the pin's
// current context, or given it another.
func (m *threeWay) changedDestination() bool {
	name := m.pinned.Contexts[m.pinned.CurrentContext].Cluster
	was := m.written.Contexts[m.pinned.CurrentContext]
	if m.pinned.Clusters[name] == nil {
		return was != nil && was.Cluster != name
	}
	return was == nil || was.Cluster != name || !clusters.same(m.pinned.Clusters[name], m.written.Clusters[name])
}

// A list is one of a kubeconfig's three kinds of entry.
type list[T any] struct {
	kind       string
	of         func(*api.Config) map[string]*T
	extensions func(*T) *map[string]runtime.Object
}

var (
	contexts = list[api.Context]{
		"context",
		func(c *api.Config) map[string]*api.Context { return c.Contexts },
		func(c *api.Context) *map[string]runtime.Object { return &c.Extensions },
	}
	clusters = list[api.Cluster]{
		"cluster",
		func(c *api.Config) map[string]*api.Cluster { return c.Clusters },
		func(c *api.Cluster) *map[string]runtime.Object { return &c.Extensions },
	}
	users = list[api.AuthInfo]{
		"user",
		func(c *api.Config) map[string]*api.AuthInfo { return c.AuthInfos },
		func(u *api.AuthInfo) *map[string]runtime.Object { return &u.Extensions },
	}
)

// mergeEdits notes the additions and edits to write. For each entry that both
// sides changed, it returns the name under which the pin's side is kept.
func (l list[T]) mergeEdits(m *threeWay) map[string]string {
	keptAs := map[string]string{}
	for _, name := range sortedKeys(l.of(m.pinned)) {
		was, now, real := l.of(m.written)[name], l.of(m.pinned)[name], l.of(m.real)[name]
		switch {
		case l.same(now, was) || l.same(now, real):
		case real == nil:
			l.of(m.put)[name] = now
		case l.same(real, was) && m.trusted:
			l.of(m.put)[name] = l.withMark(now, *l.extensions(real))
		default:
			other := l.nameForCopy(m, name)
			keptAs[name] = other
			if l.of(m.real)[other] == nil {
				l.of(m.put)[other] = now
			}
			note := fmt.Sprintf("%s %q was changed both in this terminal and in the kubeconfig; this terminal's is kept as %q", l.kind, name, other)
			if was == nil {
				note = l.nameTaken(name, other)
			}
			m.notes = append(m.notes, note)
		}
	}
	return keptAs
}

func (l list[T]) nameTaken(name, other string) string {
	return fmt.Sprintf("the kubeconfig has a %s %q that this terminal did not see; this terminal's is kept as %q", l.kind, name, other)
}

// nameForCopy returns a free name, or one under which the entry was kept before.
func (l list[T]) nameForCopy(m *threeWay, name string) string {
	for n := 2; ; n++ {
		other := fmt.Sprintf("%s-%d", name, n)
		taken := l.of(m.real)[other]
		if l.same(taken, l.of(m.pinned)[name]) || taken == nil && l.of(m.pinned)[other] == nil {
			return other
		}
	}
}

func (l list[T]) mergeRemovals(m *threeWay) {
	for _, name := range sortedKeys(l.of(m.written)) {
		switch real := l.of(m.real)[name]; {
		case l.of(m.pinned)[name] != nil || real == nil:
		case l.same(real, l.of(m.written)[name]):
			l.of(m.removed)[name] = real
		default:
			m.notes = append(m.notes, fmt.Sprintf("%s %q was removed in this terminal but changed in the kubeconfig, so it is kept", l.kind, name))
		}
	}
}

// withMark returns a copy of entry that has the mark among from, or none.
func (l list[T]) withMark(entry *T, from map[string]runtime.Object) *T {
	copied := *entry
	extensions := map[string]runtime.Object{}
	maps.Copy(extensions, *l.extensions(entry))
	delete(extensions, kubeconfig.MarkName)
	if mark, ok := from[kubeconfig.MarkName]; ok {
		extensions[kubeconfig.MarkName] = mark
	}
	*l.extensions(&copied) = extensions
	return &copied
}

// same compares two entries without their marks. An empty list equals a missing one.
func (l list[T]) same(a, b *T) bool {
	if a == nil || b == nil {
		return a == b
	}
	encode := func(entry *T) []byte {
		data, _ := json.Marshal(l.withMark(entry, nil)) // what clientcmd has decoded can be encoded
		return bytes.ReplaceAll(data, []byte(`":[]`), []byte(`":null`))
	}
	return bytes.Equal(encode(a), encode(b))
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
