package merge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A Batch is what one source found, and how to merge it.
type Batch struct {
	Listings []Listing
	// Prune removes the contexts of clusters that no longer exist.
	Prune bool
	// Adopt takes over contexts that other tools wrote for the same cluster and
	// identity, keeping their names.
	Adopt bool
	// Force takes the provider's values over the user's edits.
	Force bool
	// Alias and UserAlias need the batch to hold one cluster. They name its context
	// and its user.
	Alias, UserAlias string
}

// Sync merges what providers found into the files.
//
// before holds the files as they were when discovery began. What has been written
// since is never pruned, because the listings may be older than it.
//
// A cluster that cannot be written is reported as [Refused] and stops no other. The
// current context stays, unless there is none and just one context is added.
func (p *Plan) Sync(before []File, batches ...Batch) error {
	if err := p.readable(); err != nil {
		return err
	}
	hadCurrent := p.Current() != ""
	var work []*wanted
	for i := range batches {
		found, err := batches[i].wanted()
		if err != nil {
			return err
		}
		work = append(work, found...)
	}
	defer p.spreadMarks()()
	defer p.liftTunnels()()
	s := newSyncer(p)
	// Pruning comes first, so that it frees names.
	s.prune(before, batches, work)

	// Where two sources found one cluster, the first gives the values.
	slices.SortStableFunc(work, func(a, b *wanted) int {
		return cmp.Or(
			strings.Compare(flag(a.listing.Secondhand), flag(b.listing.Secondhand)),
			strings.Compare(a.Name, b.Name),
			strings.Compare(a.ID, b.ID))
	})
	done := map[clusterKey]bool{}
	for _, w := range work {
		if done[w.key()] {
			s.claim(w)
		} else {
			s.merge(w)
			done[w.key()] = true
		}
	}
	s.markStale(batches)
	// After a failure, the one cluster that was added may not be the one that was meant.
	if hadCurrent || len(s.added) != 1 || s.refused || slices.ContainsFunc(batches, Batch.failed) {
		return nil
	}
	return p.Use(s.added[0])
}

func (b Batch) failed() bool {
	return slices.ContainsFunc(b.Listings, func(l Listing) bool {
		return l.Err != nil && !l.Denied || slices.ContainsFunc(l.Skipped, func(s Skip) bool { return s.Err != nil })
	})
}

// wanted is a cluster with where it came from.
type wanted struct {
	*Cluster
	listing *Listing
	batch   *Batch
}

type clusterKey struct{ id, identity string }

func (w *wanted) key() clusterKey { return clusterKey{w.ID, w.Identity} }
func (w *wanted) source() string  { return w.listing.source() }
func (l *Listing) source() string { return l.Provider + " " + l.Scope }

// alias returns the name that the user asked for. As in the AWS CLI, a user
// alias alone names the context too.
func (w *wanted) alias() string { return cmp.Or(w.batch.Alias, w.batch.UserAlias) }

func (w *wanted) mark(hashes map[string]string) kubeconfig.Mark {
	return kubeconfig.Mark{Provider: w.listing.Provider, Scope: w.listing.Scope, ID: w.ID, Identity: w.Identity, Hashes: hashes}
}

func (b *Batch) wanted() ([]*wanted, error) {
	var found []*wanted
	distinct := map[clusterKey]bool{}
	for i := range b.Listings {
		l := &b.Listings[i]
		for j := range l.Clusters {
			w := &wanted{&l.Clusters[j], l, b}
			found, distinct[w.key()] = append(found, w), true
		}
	}
	if len(distinct) > 1 && (b.Alias != "" || b.UserAlias != "") {
		return nil, hint.With(fmt.Errorf("--alias and --user-alias need one cluster, but %d were found", len(distinct)),
			"narrow the sync with --name, --region or --include")
	}
	return found, nil
}

func (w *wanted) valid() error {
	if w.ID == "" || w.Name == "" || w.Cluster.Cluster.Server == "" {
		return errors.New("the provider gave it no ID, name or server")
	}
	for _, name := range []string{w.Name, cmp.Or(w.alias(), w.Name), cmp.Or(w.batch.UserAlias, w.Name)} {
		if err := checkName(name); err != nil {
			return err
		}
	}
	return CheckNamespace(w.Namespace)
}

// A syncer knows which entries are kcm's. It finds them by mark, never by name.
type syncer struct {
	*Plan
	marks           map[string]*kubeconfig.Mark // of contexts, by name
	contexts        map[clusterKey][]string
	clusters, users map[clusterKey]string
	foreign         map[string][]string // unmarked contexts, by server
	needed          map[entryName]int

	added   []string // contexts
	refused bool
}

func newSyncer(p *Plan) *syncer {
	s := &syncer{Plan: p, marks: map[string]*kubeconfig.Mark{}, contexts: map[clusterKey][]string{},
		clusters: map[clusterKey]string{}, users: map[clusterKey]string{}, foreign: map[string][]string{}, needed: p.references()}
	for _, name := range contexts.names(p) {
		c := contexts.get(p, name)
		if m := kubeconfig.ReadMark(c.Extensions); m != nil {
			s.marks[name] = m
			s.contexts[markKey(m)] = append(s.contexts[markKey(m)], name)
		} else if cluster := clusters.get(p, c.Cluster); cluster != nil && name != "" {
			server := kubeconfig.ServerKey(cluster.Server)
			s.foreign[server] = append(s.foreign[server], name)
		}
	}
	// Clusters and users are looked up this way only after their context has gone.
	for _, name := range clusters.names(p) {
		if s.needed[entryName{clusters.key, name}] == 0 {
			s.clusters[markKey(kubeconfig.ReadMark(clusters.get(p, name).Extensions))] = name
		}
	}
	for _, name := range users.names(p) {
		if s.needed[entryName{users.key, name}] == 0 {
			s.users[markKey(kubeconfig.ReadMark(users.get(p, name).Extensions))] = name
		}
	}
	return s
}

func markKey(m *kubeconfig.Mark) clusterKey {
	if m == nil {
		return clusterKey{}
	}
	return clusterKey{m.ID, m.Identity}
}

// merge brings one cluster in, or reports why it cannot.
func (s *syncer) merge(w *wanted) {
	if _, err := s.tryMerge(w); err != nil {
		s.refused = true
		s.report(Change{Action: Refused, Context: cmp.Or(w.alias(), w.Name), ID: w.ID, Detail: err.Error(), Hint: hint.Of(err)})
	}
}

func (s *syncer) tryMerge(w *wanted) (string, error) {
	if err := w.valid(); err != nil {
		return "", err
	}
	if len(s.contexts[w.key()]) > 0 {
		return s.update(w, Unchanged)
	}
	twins := s.twins(w)
	// An alias is a request for a context of that name, whatever else exists.
	if w.alias() != "" && slices.Contains(twins, w.alias()) {
		twins = []string{w.alias()}
	} else if w.alias() != "" && !w.batch.Adopt {
		twins = nil
	}
	switch {
	case len(twins) == 0:
		return s.add(w)
	case w.batch.Adopt:
		return s.adopt(w, twins)
	}
	s.report(Change{Action: Exists, Context: twins[0], ID: w.ID, Detail: "written by another tool, and left alone",
		Hint: "sync with --adopt to let kcm keep such contexts up to date"})
	return twins[0], nil
}

func (s *syncer) add(w *wanted) (string, error) {
	name := cmp.Or(w.alias(), w.Name)
	if contexts.get(s.Plan, name) != nil {
		return "", hint.With(fmt.Errorf("another context is named %q", name),
			`choose a name with --alias or --name-template, or move that context with "kcm rename"`)
	}
	c := &api.Context{Cluster: s.clusters[w.key()], AuthInfo: s.users[w.key()]}
	if alias := w.batch.UserAlias; alias != "" && alias != c.AuthInfo {
		if users.nameFor(s, alias, &w.User, resolvedUser) != alias {
			return "", nameTaken(users.kind, alias)
		}
		c.AuthInfo = alias
	}
	if c.Cluster == "" {
		c.Cluster = clusters.nameFor(s, w.Name, &w.Cluster.Cluster, resolvedCluster)
	}
	if c.AuthInfo == "" {
		c.AuthInfo = users.nameFor(s, w.Name, &w.User, resolvedUser)
	}
	if cluster := clusters.get(s.Plan, c.Cluster); cluster != nil && kubeconfig.ReadMark(cluster.Extensions) == nil {
		w.mark(nil).Write(&cluster.Extensions)
	}
	if user := users.get(s.Plan, c.AuthInfo); user != nil && kubeconfig.ReadMark(user.Extensions) == nil {
		w.mark(nil).Write(&user.Extensions)
	}
	s.needed[entryName{clusters.key, c.Cluster}]++
	s.needed[entryName{users.key, c.AuthInfo}]++
	contexts.put(s.Plan, name, c)
	s.own(name, w)
	s.added = append(s.added, name)
	return s.update(w, Added)
}

// own makes a context kcm's. The next update writes its mark.
func (s *syncer) own(name string, w *wanted) {
	mark := w.mark(nil)
	s.marks[name] = &mark
	s.contexts[w.key()] = append(s.contexts[w.key()], name)
}

// taken counts a name that a context asks for in vain: filling it would point
// that context at a cluster that nobody chose.
func (l list[T]) taken(p *Plan, name string, needed map[entryName]int) bool {
	return l.get(p, name) != nil || needed[entryName{l.key, name}] > 0
}

func (l list[T]) freeName(p *Plan, name string, needed map[entryName]int) string {
	return text.FirstFree(name, func(name string) bool { return l.taken(p, name, needed) })
}

// claim records that one more source lists a cluster that is already merged.
func (s *syncer) claim(w *wanted) {
	for _, name := range s.contexts[w.key()] {
		if m := s.marks[name]; !slices.Contains(m.Sources(), w.source()) {
			m.SetSources(append(m.Sources(), w.source()))
			m.Write(&contexts.get(s.Plan, name).Extensions)
		}
	}
}
