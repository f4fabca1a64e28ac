package merge

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// update merges a cluster into each context that carries its mark. There are
// several when the user has copied one. It returns the first.
func (s *syncer) update(w *wanted, action Action) (string, error) {
	was, note, err := s.applyAliases(w)
	if err != nil {
		return "", err
	}
	s.claim(w)
	names := s.contexts[w.key()]
	for i, name := range names {
		c, mark := contexts.get(s.Plan, name), s.marks[name]
		var o outcome
		outranked := w.listing.Secondhand && slices.ContainsFunc(mark.Sources(), func(source string) bool {
			return !strings.HasPrefix(source, w.listing.Provider+" ")
		})
		if !outranked {
			force := w.batch.Force || action == Adopted
			s.updateCluster(&o, w, c.Cluster, force)
			s.updateUser(&o, w, c.AuthInfo, force)
			if !maps.Equal(mark.Facts, w.Facts) || !maps.Equal(mark.Tags, w.Tags) {
				o.updated = append(o.updated, "details")
			}
			mark.Facts, mark.Tags = w.Facts, w.Tags
			mark.Hashes = threeWay(&o, contextUnits, c, c, &api.Context{Namespace: w.Namespace}, mark.Hashes, w.batch.Force)
			mark.Write(&c.Extensions)
		}
		change := o.change(action)
		change.Context, change.ID = name, w.ID
		if i == 0 && was+note != "" {
			change.Was, change.Detail = was, joinNotes(note, change.Detail)
			if change.Action == Unchanged {
				change.Action = Renamed
			}
		}
		s.report(change)
	}
	return names[0], nil
}

func (o *outcome) change(action Action) Change {
	c := Change{Action: action}
	if action == Unchanged && len(o.updated) > 0 {
		c.Action, c.Detail = Updated, strings.Join(o.updated, ", ")
	}
	// A namespace is there to be changed, so that is not worth a line.
	edited := slices.DeleteFunc(o.edited, func(unit string) bool { return unit == "namespace" })
	if len(edited) > 0 {
		c.Detail = joinNotes(c.Detail, "your "+strings.Join(edited, " and ")+" stays")
	}
	if len(o.conflicts) > 0 {
		c.Detail = joinNotes(c.Detail, "your "+strings.Join(o.conflicts, " and ")+" stays, though the provider's has changed")
		c.Hint = "sync with --force to take the provider's values over your edits"
	}
	if len(edited)+len(o.conflicts) > 0 && c.Action == Unchanged {
		c.Action = Kept
	}
	return c
}

// ownMark returns the mark of the entry that a context points at, or nil if the
// user has pointed it at some other entry.
func ownMark(extensions map[string]runtime.Object, key clusterKey, anyIdentity bool) *kubeconfig.Mark {
	if m := kubeconfig.ReadMark(extensions); m != nil && m.ID == key.id && (anyIdentity || m.Identity == key.identity) {
		return m
	}
	return nil
}

func (s *syncer) updateCluster(o *outcome, w *wanted, name string, force bool) {
	entry, d := clusters.find(s.Plan, name)
	if entry == nil && name != "" {
		entry, d = w.Cluster.Cluster.DeepCopy(), s.home()
		w.mark(nil).Write(&entry.Extensions)
		clusters.put(s.Plan, name, entry)
		o.updated = append(o.updated, "cluster entry")
	}
	var mark *kubeconfig.Mark
	if entry != nil {
		mark = ownMark(entry.Extensions, w.key(), true)
	}
	if mark == nil {
		o.edited = append(o.edited, "choice of cluster entry")
		return
	}
	mark.Hashes = threeWay(o, clusterUnits, entry, resolvedCluster(entry, d), &w.Cluster.Cluster, mark.Hashes, force)
	mark.Write(&entry.Extensions)
}

func (s *syncer) updateUser(o *outcome, w *wanted, name string, force bool) {
	entry, d := users.find(s.Plan, name)
	if entry == nil && name != "" {
		entry, d = w.User.DeepCopy(), s.home()
		w.mark(nil).Write(&entry.Extensions)
		users.put(s.Plan, name, entry)
		o.updated = append(o.updated, "user entry")
	}
	var mark *kubeconfig.Mark
	if entry != nil {
		mark = ownMark(entry.Extensions, w.key(), false)
	}
	if mark == nil {
		o.edited = append(o.edited, "choice of user entry")
		return
	}
	units := userUnits(&w.User, mark.Hashes)
	mark.Hashes = threeWay(o, units, entry, resolvedUser(entry, d), &w.User, mark.Hashes, force)
	mark.Write(&entry.Extensions)
}

// applyAliases renames the cluster's context and user. It returns the context's
// old name if that changed, and a note if the user's did.
func (s *syncer) applyAliases(w *wanted) (was, note string, err error) {
	names := s.contexts[w.key()]
	if at := slices.Index(names, w.batch.Alias); at > 0 {
		names[0], names[at] = names[at], names[0]
	}
	c, userAlias := contexts.get(s.Plan, names[0]), w.batch.UserAlias
	user := users.get(s.Plan, c.AuthInfo)
	renameUser := userAlias != "" && userAlias != c.AuthInfo && user != nil && ownMark(user.Extensions, w.key(), false) != nil
	if renameUser && users.taken(s.Plan, userAlias, s.needed) {
		return "", "", nameTaken(users.kind, userAlias)
	}
	if from, to := names[0], w.batch.Alias; to != "" && to != from {
		if err := s.renameContext(from, to); err != nil {
			return "", "", err
		}
		names[0], s.marks[to], was = to, s.marks[from], from
	}
	if renameUser {
		from := c.AuthInfo
		users.rename(s.Plan, from, userAlias)
		for _, name := range contexts.names(s.Plan) {
			if other := contexts.get(s.Plan, name); other.AuthInfo == from {
				other.AuthInfo = userAlias
			}
		}
		note = "its user is now " + userAlias
	}
	return was, note, nil
}
