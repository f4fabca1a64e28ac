package keeper

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// A merger works out what the real files would hold if a tool had made its edit there.
type merger struct {
	// base is what the tool started from, now what it saved, and real what the real files hold.
	base, now, real *api.Config
	// addOnly says that base is not known. Then only what is new and whole counts.
	addOnly bool
	// isLater reports whether the edit was made after the real files got a user's credential.
	isLater func(name string, real *api.AuthInfo) bool

	// put and removed are the entries to write and to delete. newer are the users to write
	// after that, where the edit's credential is only for the history.
	put, removed, newer *api.Config
	// renamed maps contexts' old names to their new ones. copied has the second name of
	// each context that means another server in the edit than in the real files.
	renamed, copied map[string]string
	// notes are for the user. Each of left says why a part of the edit is not carried.
	notes, left []string
}

func newMerger(e *edit, real *api.Config, isLater func(string, *api.AuthInfo) bool) *merger {
	m := &merger{
		base: e.base.DeepCopy(), now: e.now.DeepCopy(), real: real, addOnly: e.replaced, isLater: isLater,
		put: api.NewConfig(), removed: api.NewConfig(), newer: api.NewConfig(), renamed: map[string]string{}, copied: map[string]string{},
	}
	m.restoreElided()
	m.ungate()
	m.findRenames()
	m.separateServers()
	for name, c := range m.now.Contexts {
		// Namespaces stay with the terminal.
		if real := m.real.Contexts[name]; real != nil {
			c.Namespace = real.Namespace
		}
	}
	for name, was := range m.base.Contexts {
		was.Namespace = cmp.Or(m.real.Contexts[name], m.now.Contexts[name], was).Namespace
	}
	if m.addOnly {
		m.addWhatIsWhole()
	} else {
		m.mergeEdits()
		m.mergeRemovals()
	}
	return m
}

func (m *merger) leave(format string, args ...any) {
	m.left = append(m.left, fmt.Sprintf(format, args...))
}

// restoreElided takes an entry for unchanged if it has been through "kubectl config
// view", which puts a placeholder where a secret was.
func (m *merger) restoreElided() {
	for name, u := range m.now.AuthInfos {
		if kubeconfig.ElidedUser(u) {
			m.now.AuthInfos[name] = cmp.Or(m.base.AuthInfos[name], m.real.AuthInfos[name])
		}
	}
	for name, c := range m.now.Clusters {
		if kubeconfig.ElidedCluster(c) {
			m.now.Clusters[name] = cmp.Or(m.base.Clusters[name], m.real.Clusters[name])
		}
	}
	maps.DeleteFunc(m.now.AuthInfos, func(_ string, u *api.AuthInfo) bool { return u == nil })
	maps.DeleteFunc(m.now.Clusters, func(_ string, c *api.Cluster) bool { return c == nil })
}

// findRenames pairs each context that has gone with a new one that is the same. From
// then on, base and real have it under the new name.
func (m *merger) findRenames() {
	fresh := slices.DeleteFunc(sortedKeys(m.now.Contexts), func(name string) bool {
		return name == "" || m.base.Contexts[name] != nil || m.real.Contexts[name] != nil
	})
	for _, from := range sortedKeys(m.base.Contexts) {
		was := m.base.Contexts[from]
		if m.now.Contexts[from] != nil || m.real.Contexts[from] == nil {
			continue
		}
		i := slices.IndexFunc(fresh, func(name string) bool {
			return m.now.Contexts[name].Cluster == was.Cluster && m.now.Contexts[name].AuthInfo == was.AuthInfo
		})
		if i < 0 {
			continue
		}
		m.renamed[from] = fresh[i]
		for _, config := range []*api.Config{m.base, m.real} {
			config.Contexts[fresh[i]] = config.Contexts[from]
			delete(config.Contexts, from)
		}
		fresh = slices.Delete(fresh, i, i+1)
	}
}

// separateServers gives second names to the entries of a server that the edit has put
// under a name which the real files use for another, unknown to the tool.
func (m *merger) separateServers() {
	// The tool worked on a context if it wrote it or is on it.
	chosen := slices.DeleteFunc(sortedKeys(m.now.Contexts), func(name string) bool {
		was, c := m.base.Contexts[name], m.now.Contexts[name]
		return was != nil && was.Cluster == c.Cluster && was.AuthInfo == c.AuthInfo && name != m.now.CurrentContext
	})
	moved := map[string]bool{}
	for _, name := range sortedKeys(m.now.Clusters) {
		was, now, real := m.base.Clusters[name], m.now.Clusters[name], m.real.Clusters[name]
		if real == nil || now.Server == "" || sameServer(now, real) || was != nil && (sameServer(was, now) || sameServer(was, real)) {
			continue
		}
		second := clusters.separate(m, name)
		for _, each := range chosen {
			if c := m.now.Contexts[each]; c.Cluster == name {
				c.Cluster, moved[each] = second, true
			}
		}
	}
	seconds := map[string]string{}
	for _, name := range chosen {
		c := m.now.Contexts[name]
		server := cmp.Or(m.now.Clusters[c.Cluster], m.real.Clusters[c.Cluster])
		if server == nil || server.Server == "" {
			continue
		}
		elsewhere := func(real *api.Context) bool {
			return real != nil && real.Cluster != c.Cluster && m.real.Clusters[real.Cluster] != nil && !sameServer(m.real.Clusters[real.Cluster], server)
		}
		user, real := m.now.AuthInfos[c.AuthInfo], m.real.AuthInfos[c.AuthInfo]
		if user != nil && real != nil && m.base.AuthInfos[c.AuthInfo] == nil && !users.same(user, real) && m.servesOnly(c.AuthInfo, elsewhere) {
			seconds[c.AuthInfo] = users.separate(m, c.AuthInfo)
		}
		c.AuthInfo = cmp.Or(seconds[c.AuthInfo], c.AuthInfo)
		if elsewhere(m.real.Contexts[name]) && (moved[name] || m.base.Contexts[name] == nil) {
			m.copied[name] = contexts.separate(m, name)
		}
	}
}

func sameServer(a, b *api.Cluster) bool { return kubeconfig.SameServer(a.Server, b.Server) }

// servesOnly reports whether real contexts have a user, and all of those pass a test.
func (m *merger) servesOnly(user string, test func(*api.Context) bool) bool {
	served := slices.DeleteFunc(slices.Collect(maps.Values(m.real.Contexts)), func(c *api.Context) bool { return c.AuthInfo != user })
	return len(served) > 0 && !slices.ContainsFunc(served, func(c *api.Context) bool { return !test(c) })
}

// separate moves the edit's entry to a second name: a free one, or one under which it was kept before.
func (l list[T]) separate(m *merger, name string) (second string) {
	entry := l.of(m.now)[name]
	for n := 2; second == ""; n++ {
		other := fmt.Sprintf("%s-%d", name, n)
		if taken := l.of(m.real)[other]; l.same(taken, entry) || taken == nil && l.of(m.now)[other] == nil {
			second = other
		}
	}
	l.of(m.now)[second] = entry
	delete(l.of(m.now), name)
	delete(l.of(m.base), name)
	m.notes = append(m.notes, fmt.Sprintf("the kubeconfig has a %s %q for another server; this terminal's is kept as %q", l.kind, name, second))
	return second
}

func (m *merger) mergeEdits() {
	clusters.mergeEdits(m)
	contexts.mergeEdits(m)
	for _, name := range users.mergeEdits(m) {
		if real := m.real.AuthInfos[name]; !m.isLater(name, real) {
			m.newer.AuthInfos[name], _ = mergeFields(cmp.Or(m.base.AuthInfos[name], api.NewAuthInfo()), m.now.AuthInfos[name], real, false)
			m.notes = append(m.notes, fmt.Sprintf(`user %q has had a newer credential since; this terminal's is in "kcm history"`, name))
		}
	}
	for _, c := range m.put.Contexts {
		m.bringAlong(c)
	}
}

// mergeEdits notes the entries to write. It returns those in which both sides changed one field.
func (l list[T]) mergeEdits(m *merger) (conflicts []string) {
	for _, name := range sortedKeys(l.of(m.now)) {
		was, now, real := l.of(m.base)[name], l.of(m.now)[name], l.of(m.real)[name]
		switch {
		case l.same(now, was) || l.same(now, real):
		case real == nil:
			l.of(m.put)[name] = now
		default:
			// A tool that did not see an entry has made one with only the fields that it was given.
			merged, conflict := mergeFields(cmp.Or(was, new(T)), now, real, true)
			if l.of(m.put)[name] = merged; conflict {
				conflicts = append(conflicts, name)
			}
		}
	}
	return conflicts
}

// bringAlong adds the cluster and the user that c needs, if the real files lack them.
func (m *merger) bringAlong(c *api.Context) {
	if m.real.Clusters[c.Cluster] == nil && m.now.Clusters[c.Cluster] != nil {
		m.put.Clusters[c.Cluster] = m.now.Clusters[c.Cluster]
	}
	if m.real.AuthInfos[c.AuthInfo] == nil && m.now.AuthInfos[c.AuthInfo] != nil {
		m.put.AuthInfos[c.AuthInfo] = m.now.AuthInfos[c.AuthInfo]
	}
}

func (m *merger) mergeRemovals() {
	contexts.mergeRemovals(m)
	clusters.mergeRemovals(m)
	users.mergeRemovals(m)
	// The tool cannot have meant to break a context that it did not see.
	for name, c := range m.real.Contexts {
		if m.now.Contexts[name] == nil && m.removed.Contexts[name] == nil {
			delete(m.removed.Clusters, c.Cluster)
			delete(m.removed.AuthInfos, c.AuthInfo)
		}
	}
}

func (l list[T]) mergeRemovals(m *merger) {
	for _, name := range sortedKeys(l.of(m.base)) {
		switch real := l.of(m.real)[name]; {
		case l.of(m.now)[name] != nil || real == nil:
		case l.same(real, l.of(m.base)[name]):
			l.of(m.removed)[name] = real
		default:
			m.notes = append(m.notes, fmt.Sprintf("%s %q was removed in this terminal but changed in the kubeconfig, so it is kept", l.kind, name))
		}
	}
}

// addWhatIsWhole adds the new contexts that have a server and their user.
func (m *merger) addWhatIsWhole() {
	for name, c := range m.now.Contexts {
		cluster := cmp.Or(m.now.Clusters[c.Cluster], m.real.Clusters[c.Cluster])
		hasUser := c.AuthInfo == "" || cmp.Or(m.now.AuthInfos[c.AuthInfo], m.real.AuthInfos[c.AuthInfo]) != nil
		if name != "" && m.real.Contexts[name] == nil && cluster != nil && cluster.Server != "" && hasUser {
			m.put.Contexts[name] = c
			m.bringAlong(c)
		}
	}
	m.notes = append(m.notes, "another tool overwrote this terminal's kubeconfig; kcm added what was new, and changed and removed nothing")
	if contexts.anyLeft(m) || clusters.anyLeft(m) || users.anyLeft(m) {
		m.leave("some of its entries are incomplete, or differ from yours of the same name")
	}
}

func (l list[T]) anyLeft(m *merger) bool {
	return slices.ContainsFunc(sortedKeys(l.of(m.now)), func(name string) bool {
		return l.of(m.put)[name] == nil && !l.same(l.of(m.now)[name], l.of(m.real)[name])
	})
}

// apply puts into a plan the share of one real file, or of all if file is empty. New entries belong to home.
func (m *merger) apply(plan *merge.Plan, file, home string) error {
	for _, from := range sortedKeys(m.renamed) {
		if to := m.renamed[from]; file == "" || contexts.file(m.real.Contexts[to]) == file {
			if err := plan.Rename(from, to); err != nil {
				return err
			}
		}
	}
	share := func(all *api.Config) *api.Config {
		return &api.Config{
			Contexts: contexts.share(m, all, file, home), Clusters: clusters.share(m, all, file, home), AuthInfos: users.share(m, all, file, home),
		}
	}
	if err := plan.Put(share(m.put)); err != nil {
		return err
	}
	return plan.Delete(share(m.removed))
}

func (l list[T]) share(m *merger, all *api.Config, file, home string) map[string]*T {
	part := maps.Clone(l.of(all))
	maps.DeleteFunc(part, func(name string, _ *T) bool {
		if real := l.of(m.real)[name]; real != nil {
			return file != "" && l.file(real) != file
		}
		return file != "" && home != file
	})
	return part
}
