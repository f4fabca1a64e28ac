package merge

import (
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// twins returns the unmarked contexts that reach w's cluster through w's identity.
func (s *syncer) twins(w *wanted) []string {
	return slices.DeleteFunc(slices.Clone(s.foreign[kubeconfig.ServerKey(w.Cluster.Cluster.Server)]), func(name string) bool {
		c := contexts.get(s.Plan, name)
		if c == nil || s.marks[name] != nil {
			return true
		}
		user, d := users.find(s.Plan, c.AuthInfo)
		switch {
		case user == nil || impersonationUnit.hash(user) != impersonationUnit.hash(&w.User):
			return true
		case w.Recognise != nil:
			return !w.Recognise(user)
		}
		// Many local clusters share an address, so without a provider's word the CA must match.
		return !sameCredential(resolvedUser(user, d), &w.User) || !sameCluster(resolvedCluster(clusters.find(s.Plan, c.Cluster)), &w.Cluster.Cluster)
	})
}

// adopt marks other tools' entries as kcm's and gives them the provider's values.
func (s *syncer) adopt(w *wanted, twins []string) (string, error) {
	if alias := w.batch.Alias; alias != "" && alias != twins[0] && contexts.get(s.Plan, alias) != nil {
		return "", nameTaken(contexts.kind, alias)
	}
	uses := map[string]int{}
	for _, name := range twins {
		uses[contexts.get(s.Plan, name).AuthInfo]++
	}
	if alias := w.batch.UserAlias; alias != "" && uses[alias] == 0 && users.taken(s.Plan, alias, s.needed) {
		return "", nameTaken(users.kind, alias)
	}
	for _, name := range twins {
		c := contexts.get(s.Plan, name)
		if cluster := clusters.get(s.Plan, c.Cluster); kubeconfig.ReadMark(cluster.Extensions) == nil {
			w.mark(nil).Write(&cluster.Extensions)
		}
		user, d := users.find(s.Plan, c.AuthInfo)
		// A user that other contexts need keeps serving them as it is.
		if s.needed[entryName{users.key, c.AuthInfo}] > uses[c.AuthInfo] {
			s.needed[entryName{users.key, c.AuthInfo}]--
			uses[c.AuthInfo]--
			c.AuthInfo, user = users.freeName(s.Plan, w.Name, s.needed), resolvedUser(user, d)
			s.needed[entryName{users.key, c.AuthInfo}]++
			users.put(s.Plan, c.AuthInfo, user)
		}
		w.mark(nil).Write(&user.Extensions)
		s.own(name, w)
	}
	return s.update(w, Adopted)
}

// sameCredential compares all that a user presents, exec variables included.
func sameCredential(a, b *api.AuthInfo) bool {
	return slices.Equal(credentialValues(a), credentialValues(b)) && (a.Exec == nil || slices.Equal(a.Exec.Env, b.Exec.Env))
}
