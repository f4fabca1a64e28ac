package doctor

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index/selector"
	"kcm/internal/kubeconfig"
	routes "kcm/internal/kubeconfig/route"
	"kcm/internal/text"
	"kcm/merge"
)

// An entry is a cluster, user or context that kubectl would use.
type entry[T any] struct {
	place
	kind, name string
	value      *T
	// synced is set on the clusters and users that kcm wrote.
	synced bool
}

func (n *entry[T]) String() string { return fmt.Sprintf("%s %q", n.kind, n.name) }

func sorted[T any](entries map[string]*entry[T]) []*entry[T] {
	return slices.SortedFunc(maps.Values(entries), func(a, b *entry[T]) int { return strings.Compare(a.name, b.name) })
}

// A view is the readable files, merged as kubectl merges them.
type view struct {
	// whole is false if a file is unreadable, and so may hold any name.
	whole bool
	// narrowed is set once the view holds only some contexts and what they use.
	narrowed  bool
	current   string
	currentAt place
	clusters  map[string]*entry[api.Cluster]
	users     map[string]*entry[api.AuthInfo]
	contexts  map[string]*entry[api.Context]
}

func (e *exam) merge() *view {
	v := &view{
		whole:    true,
		clusters: map[string]*entry[api.Cluster]{},
		users:    map[string]*entry[api.AuthInfo]{},
		contexts: map[string]*entry[api.Context]{},
	}
	for _, f := range e.files {
		if f.config == nil {
			v.whole = false
			continue
		}
		if v.current == "" {
			v.current, v.currentAt = f.config.CurrentContext, place{f.Path, f.lines.Current, Error}
		}
		clusterMarks, userMarks := kubeconfig.EntryMarks(f.config)
		collect(e, f, "cluster", f.config.Clusters, v.clusters, clusterMarks)
		collect(e, f, "user", f.config.AuthInfos, v.users, userMarks)
		collect(e, f, "context", f.config.Contexts, v.contexts, nil)
	}
	return v
}

// collect adds one list of a file to the view, and reports what is shadowed.
func collect[T any](e *exam, f *file, kind string, from map[string]*T, into map[string]*entry[T], marks map[string]*kubeconfig.Mark) {
	lines := f.lines.Entries[kind+"s"]
	for _, name := range slices.Sorted(maps.Keys(from)) {
		n := &entry[T]{place{f.Path, lines[name], Error}, kind, name, from[name], marks[name] != nil}
		switch first := into[name]; {
		case first == nil:
			into[name] = n
		case reflect.DeepEqual(first.value, n.value):
			e.add(n.warning(), Shadowed, "remove one of the two, unless both files are also used alone",
				"%s is hidden by a copy in %s, so a change here has no effect", n, first.path)
		default:
			remedy := fmt.Sprintf(`take this file out of KUBECONFIG and run "kcm import %s", which gives its entries names of their own`,
				text.Path(f.Path))
			e.add(n.warning(), Shadowed, remedy,
				"%s is hidden by a different one in %s, which kubectl uses instead", n, first.path)
		}
	}
}

// narrow drops every entry that the named contexts do not need.
func (v *view) narrow(names []string) {
	contexts, clusters, users := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, name := range names {
		if c := v.contexts[name]; c != nil {
			contexts[name], clusters[c.value.Cluster], users[c.value.AuthInfo] = true, true, true
		}
	}
	keepOnly(v.contexts, contexts)
	keepOnly(v.clusters, clusters)
	keepOnly(v.users, users)
	v.narrowed = true
}

func keepOnly[T any](entries map[string]*entry[T], wanted map[string]bool) {
	maps.DeleteFunc(entries, func(name string, _ *entry[T]) bool { return !wanted[name] })
}

func (v *view) config() *api.Config {
	if !v.whole {
		return nil
	}
	return &api.Config{CurrentContext: v.current, Clusters: values(v.clusters), AuthInfos: values(v.users), Contexts: values(v.contexts)}
}

func values[T any](entries map[string]*entry[T]) map[string]*T {
	out := make(map[string]*T, len(entries))
	for name, n := range entries {
		out[name] = n.value
	}
	return out
}

func (e *exam) checkReferences(v *view) {
	for _, c := range sorted(v.contexts) {
		e.checkContext(c, v)
		e.checkStale(c)
	}
	if !v.whole || v.narrowed {
		return
	}
	if v.current != "" && v.contexts[v.current] == nil {
		e.add(v.currentAt, Dangling, `choose one with "kcm use NAME"`, "the current context %q does not exist", v.current).Fixable = true
	}
	// Shadowed contexts count: they work when their file is used alone.
	clusters, users := map[string]bool{}, map[string]bool{}
	for _, f := range e.files {
		for _, c := range f.config.Contexts {
			clusters[c.Cluster], users[c.AuthInfo] = true, true
		}
	}
	e.leftovers.Clusters = orphans(e, v.clusters, clusters)
	e.leftovers.Users = orphans(e, v.users, users)
}

// orphans reports and returns the entries that no context uses. A fault in one breaks nothing.
func orphans[T any](e *exam, entries map[string]*entry[T], used map[string]bool) (names []string) {
	for _, n := range sorted(entries) {
		if !used[n.name] {
			n.severity = Warning
			names = append(names, n.name)
			e.add(n.place, Orphaned, fmt.Sprintf(`if nothing else needs it, run "kubectl config delete-%s %s"`, n.kind, text.Word(n.name)),
				"no context uses %s", n)
		}
	}
	return names
}

func (e *exam) checkStale(c *entry[api.Context]) {
	mark := kubeconfig.ReadMark(c.value.Extensions)
	if mark == nil {
		return
	}
	if synced := (merge.Context{Facts: mark.Facts}); selector.Stale(&synced) {
		e.add(c.warning(), Stale, `if the access is gone for good, run "kcm rm -l stale"`,
			"%s is stale: its source no longer offers it in account %s", c, selector.Account(&synced))
	}
}

func (e *exam) checkContext(c *entry[api.Context], v *view) {
	name := text.Word(c.name)
	if c.name == "" {
		e.add(c.warning(), Invalid, `give it a name; if that is "null" or "~", put it in quotes`,
			"a context has no name, so it cannot be chosen")
	}
	if err := merge.CheckNamespace(c.value.Namespace); err != nil {
		e.add(c.place, Invalid, fmt.Sprintf(`run "kubectl config set-context %s --namespace NAME"`, name), "%s: %v", c, err)
	}
	remedy := fmt.Sprintf(`put that entry back ("kcm history" shows what changed), or run "kcm rm %s"`, name)
	if kubeconfig.ReadMark(c.value.Extensions) != nil {
		remedy = fmt.Sprintf(`run "kcm sync" to write that entry again, or "kcm rm %s"`, name)
	}
	cluster, user := v.clusters[c.value.Cluster], v.users[c.value.AuthInfo]
	switch {
	case c.value.Cluster == "" && cluster == nil:
		e.add(c.place, Dangling, fmt.Sprintf(`run "kubectl config set-context %s --cluster NAME", or "kcm rm %[1]s"`, name),
			"%s names no cluster", c)
	case cluster == nil && v.whole:
		e.add(c.place, Dangling, remedy, "%s names cluster %q, which does not exist", c, c.value.Cluster)
	}
	if c.value.AuthInfo != "" && user == nil && v.whole {
		e.add(c.place, Dangling, remedy, "%s names user %q, which does not exist", c, c.value.AuthInfo)
	}
	if v.whole && dangles(c.value, cluster != nil, user != nil) {
		e.leftovers.Contexts = append(e.leftovers.Contexts, c.name)
	}
	if cluster != nil && user != nil && !opensTunnel(user.value, cluster.value) {
		e.add(c.place, Invalid, fmt.Sprintf(`run "kcm tunnel apply %s --via HOP", or with "--via none"`, name),
			"%s goes through a tunnel that its user does not open", c)
	}
	if cluster != nil && user != nil && strings.HasPrefix(cluster.value.Server, "http://") && kubeconfig.Auth(user.value) != "" {
		e.add(c.warning(), Invalid, "use an https:// address, unless the server is a local proxy",
			"%s has a credential, but kubectl sends none to an http:// server", c)
	}
}

// opensTunnel is also true for a cluster that has none.
func opensTunnel(u *api.AuthInfo, cluster *api.Cluster) bool {
	if !routes.IsProxyURL(cluster.ProxyURL) {
		return true
	}
	// A client runs no plugin beside a static credential.
	static := u.Token+u.TokenFile+u.ClientCertificate != "" || len(u.ClientCertificateData) > 0
	t := kubeconfig.TunnelOf(u)
	return t != nil && t.ProxyURL() == cluster.ProxyURL && !static
}
