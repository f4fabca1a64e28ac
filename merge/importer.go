package merge

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/secret"
)

// An importer adds one resolved config to a plan without changing where any
// existing context points.
type importer struct {
	*Plan
	ImportOptions
	from *api.Config
	stem string
	// rotate lets an incoming credential replace that of the same user.
	rotate bool
	// own says that from is another state of the user's own file. Each of its
	// context names is wanted, and its entries may fill names that dangle.
	own bool

	needed       map[entryName]int
	byServer     map[string][]string // the plan's contexts
	claimed      map[string]bool     // the plan's contexts that an incoming one has become
	contextNames map[string]string   // from incoming names to the plan's
	clusterNames map[string]string
	userNames    map[string]string
	rotated      map[string]bool
}

func (im *importer) run() error {
	im.needed, im.byServer, im.claimed, im.rotated = im.references(), map[string][]string{}, map[string]bool{}, map[string]bool{}
	im.contextNames, im.clusterNames, im.userNames = map[string]string{}, map[string]string{}, map[string]string{}
	for _, name := range contexts.names(im.Plan) {
		if c := clusters.get(im.Plan, contexts.get(im.Plan, name).Cluster); c != nil {
			im.byServer[kubeconfig.ServerKey(c.Server)] = append(im.byServer[kubeconfig.ServerKey(c.Server)], name)
		}
	}
	for _, name := range sortedKeys(im.from.Contexts) {
		if err := im.context(name); err != nil {
			return err
		}
	}
	im.leftovers()
	return nil
}

func (im *importer) context(name string) error {
	in := im.from.Contexts[name]
	cluster, user := im.from.Clusters[in.Cluster], cmp.Or(im.from.AuthInfos[in.AuthInfo], &api.AuthInfo{})
	if cluster == nil {
		im.dangling(name)
		return nil
	}
	label, twins := im.label(cluster), im.twins(in, cluster, user)
	change := Change{Action: Unchanged, Context: im.match(name, in, twins)}
	if change.Context == "" {
		if im.Name != "" && contexts.get(im.Plan, im.Name) != nil {
			return nameTaken(contexts.kind, im.Name)
		}
		change.Action = Added
		change.Context = freeOf(cmp.Or(im.Name, name, label), name+"-"+label, im.contextTaken(name))
		if im.Name == "" && change.Context != name {
			change.Detail = "the name " + name + " is taken"
		}
		c := in.DeepCopy()
		if len(twins) > 0 {
			twin := contexts.get(im.Plan, twins[0])
			c.Cluster, c.AuthInfo = twin.Cluster, twin.AuthInfo
		} else {
			c.Cluster, c.AuthInfo = im.addCluster(in.Cluster, label), im.addUser(in.AuthInfo, label)
		}
		im.needed[entryName{clusters.key, c.Cluster}]++
		im.needed[entryName{users.key, c.AuthInfo}]++
		contexts.put(im.Plan, change.Context, c)
	}
	c := contexts.get(im.Plan, change.Context)
	im.claimed[change.Context], im.contextNames[name] = true, change.Context
	if _, done := im.clusterNames[in.Cluster]; !done {
		im.clusterNames[in.Cluster] = c.Cluster
	}
	if len(twins) > 0 && im.refresh(c, in, label) && change.Action == Unchanged {
		change.Action, change.Detail = Updated, "credential"
	}
	if now := users.get(im.Plan, c.AuthInfo); change.Action != Unchanged && now != nil {
		if kubeconfig.Auth(now) == "" {
			change.Detail = joinNotes(change.Detail, "it has no credential")
		}
		change.Exec = commandOf(now)
	}
	im.report(change)
	return nil
}

// contextTaken also keeps a suffixed name from being one that is still to come.
func (im *importer) contextTaken(own string) func(string) bool {
	return func(name string) bool {
		return contexts.get(im.Plan, name) != nil || name != own && name != im.Name && im.from.Contexts[name] != nil
	}
}

// dangling handles a context whose cluster is not in its file. Under its old
// references it would pick up whatever has those names here.
func (im *importer) dangling(name string) {
	in := im.from.Contexts[name]
	if !im.own {
		const remedy = `export it with "kubectl config view --minify --flatten"`
		im.report(Change{Action: Refused, Context: name, Detail: dangling(im.from, name).Error(), Hint: remedy})
		return
	}
	im.contextNames[name] = name
	if have := contexts.get(im.Plan, name); have == nil || have.Cluster != in.Cluster || have.AuthInfo != in.AuthInfo {
		im.contextNames[name] = text.FirstFree(name, im.contextTaken(name))
		contexts.put(im.Plan, im.contextNames[name], in.DeepCopy())
		im.report(Change{Action: Added, Context: im.contextNames[name]})
	}
}

// twins returns the contexts that already reach this cluster as this user.
func (im *importer) twins(in *api.Context, cluster *api.Cluster, user *api.AuthInfo) []string {
	return slices.DeleteFunc(slices.Clone(im.byServer[kubeconfig.ServerKey(cluster.Server)]), func(name string) bool {
		c := contexts.get(im.Plan, name)
		if !reaches(resolvedCluster(clusters.find(im.Plan, c.Cluster)), cluster) {
			return true
		}
		have := &api.AuthInfo{}
		if u, d := users.find(im.Plan, c.AuthInfo); u != nil {
			have = resolvedUser(u, d)
		}
		sameName := c.AuthInfo == in.AuthInfo || strings.HasPrefix(c.AuthInfo, in.AuthInfo+"@")
		// Two users of one file are two people, however alike they look.
		if other := im.from.AuthInfos[c.AuthInfo]; other != nil && other != user && !sameCredential(have, user) {
			return true
		}
		return !sameUser(have, user, sameName) || !im.rotate && !sameCredential(have, user)
	})
}

// reaches allows for a proxy that the user added to an entry.
func reaches(have, incoming *api.Cluster) bool {
	return sameCluster(have, incoming) && (incoming.ProxyURL == "" || secret.URL(have.ProxyURL) == secret.URL(incoming.ProxyURL))
}

// match returns the twin that an incoming context already is, or "".
func (im *importer) match(name string, in *api.Context, twins []string) string {
	if name = cmp.Or(im.Name, name); slices.Contains(twins, name) && !im.claimed[name] {
		return name
	}
	for _, twin := range twins {
		if im.Name != "" || im.claimed[twin] || im.from.Contexts[twin] != nil {
			continue
		}
		// The user may have renamed it, but another namespace asks for another context.
		suffixed := strings.HasPrefix(twin, name+"-") && contexts.get(im.Plan, name) != nil
		if suffixed || !im.own && (in.Namespace == "" || in.Namespace == contexts.get(im.Plan, twin).Namespace) {
			return twin
		}
	}
	return ""
}

func entryTaken[T any](im *importer, l list[T], name string) bool {
	return l.get(im.Plan, name) != nil || !im.own && l.taken(im.Plan, name, im.needed)
}

func freeOf(name, other string, taken func(string) bool) string {
	if !taken(name) {
		return name
	}
	return text.FirstFree(other, taken)
}

func (im *importer) addCluster(name, label string) string {
	if final, done := im.clusterNames[name]; done {
		return final
	}
	entry := im.from.Clusters[name]
	final := freeOf(cmp.Or(im.Name, name), cmp.Or(im.Name, name+"-"+label), func(name string) bool {
		have, d := clusters.find(im.Plan, name)
		return entryTaken(im, clusters, name) && (have == nil || !reaches(resolvedCluster(have, d), entry))
	})
	if clusters.get(im.Plan, final) == nil {
		clusters.put(im.Plan, final, entry)
	}
	return final
}

// addUser gives a user that the file only names an empty entry, so that the
// context cannot present some other credential of that name.
func (im *importer) addUser(name, label string) string {
	entry := im.from.AuthInfos[name]
	if entry == nil && (name == "" || im.own) {
		return name
	}
	if final, done := im.userNames[name]; done {
		return final
	}
	entry = cmp.Or(entry, &api.AuthInfo{})
	first, other := name, name+"@"+cmp.Or(im.Name, label)
	if im.Name != "" {
		first = other
	}
	// Only the user's own file may share an entry between clusters.
	final := freeOf(first, other, func(name string) bool {
		have, d := users.find(im.Plan, name)
		return entryTaken(im, users, name) && (have == nil || !im.own || !users.same(resolvedUser(have, d), entry))
	})
	if users.get(im.Plan, final) == nil {
		users.put(im.Plan, final, entry)
	}
	im.userNames[name] = final
	return final
}

// refresh gives context c the credential of in, and reports whether that is news.
func (im *importer) refresh(c, in *api.Context, label string) bool {
	if have := clusters.get(im.Plan, c.Cluster); im.Flatten && have.CertificateAuthority != "" {
		have.CertificateAuthority, have.CertificateAuthorityData = "", im.from.Clusters[in.Cluster].CertificateAuthorityData
	}
	incoming := im.from.AuthInfos[in.AuthInfo]
	have, d := users.find(im.Plan, c.AuthInfo)
	if incoming == nil || have == nil || !im.rotate || sameCredential(resolvedUser(have, d), incoming) {
		return im.rotated[c.AuthInfo]
	}
	// A copy that was made safe to share must not wipe what is here.
	if kubeconfig.Auth(have) != "" && sameCredential(incoming, withoutSecrets(incoming)) {
		return false
	}
	if old := c.AuthInfo; im.servesOthers(old, in.AuthInfo) {
		fresh := users.freeName(im.Plan, in.AuthInfo+"@"+label, im.needed)
		for _, name := range contexts.names(im.Plan) {
			if other := contexts.get(im.Plan, name); other.AuthInfo == old && other.Cluster == c.Cluster {
				im.handOverMark(name)
				other.AuthInfo = fresh
			}
		}
		have = resolvedUser(have, d)
		users.put(im.Plan, fresh, have)
	}
	copyCredential(have, incoming)
	if have.Exec != nil {
		have.Exec.Env = incoming.Exec.Env
	}
	im.rotated[c.AuthInfo] = true
	return true
}

// servesOthers reports whether a user here is needed for a cluster on which the
// incoming user makes no claim.
func (im *importer) servesOthers(user, incoming string) bool {
	if im.needed[entryName{users.key, user}] < 2 {
		return false
	}
	var claims []*api.Cluster
	for _, c := range im.from.Contexts {
		if cluster := im.from.Clusters[c.Cluster]; c.AuthInfo == incoming && cluster != nil {
			claims = append(claims, cluster)
		}
	}
	return slices.ContainsFunc(contexts.names(im.Plan), func(name string) bool {
		c := contexts.get(im.Plan, name)
		cluster, d := clusters.find(im.Plan, c.Cluster)
		return c.AuthInfo == user && (cluster == nil ||
			!slices.ContainsFunc(claims, func(claim *api.Cluster) bool { return sameCluster(resolvedCluster(cluster, d), claim) }))
	})
}

// commandOf returns what kubectl runs for a user, or "". The variables are part
// of it: one such as LD_PRELOAD decides what a harmless command does.
func commandOf(u *api.AuthInfo) string {
	if p := u.AuthProvider; p != nil && p.Config["cmd-path"] != "" {
		return secret.Text(p.Config["cmd-path"] + " " + p.Config["cmd-args"])
	}
	if u.Exec == nil {
		return ""
	}
	var words []string
	for _, v := range u.Exec.Env {
		if !secret.Harmless(v.Name) {
			v.Value = secret.Hidden
		}
		words = append(words, v.Name+"="+v.Value)
	}
	return text.Line(slices.Concat(words, []string{secret.Command(u.Exec.Command)}, secret.Args(u.Exec.Args)))
}
