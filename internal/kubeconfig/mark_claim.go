package kubeconfig

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Every client parses every mark, so a file holds as few as it can: that of a context
// speaks for its cluster and its user. Code that changes entries first spreads the marks,
// so that each entry has its own wherever it goes, and gathers them at the end.

// A Claim stands for the mark of a cluster or a user. It holds for the entry of that
// name in the context's own file, for as long as the context names it.
type Claim struct {
	// Name is the [UnitHash] of the entry's name, or "" if there is no claim.
	Name   string
	Hashes map[string]string
}

// The units of a cluster that say which one it is.
const (
	ServerUnit = "server"
	TrustUnit  = "trust"
)

// TrustValues returns the values of a cluster's [TrustUnit].
func TrustValues(c *api.Cluster) []string {
	insecure := ""
	if c.InsecureSkipTLSVerify {
		insecure = "true"
	}
	return []string{string(c.CertificateAuthorityData), c.CertificateAuthority, insecure}
}

func (c Claim) names(name string) bool { return c.Name != "" && c.Name == UnitHash(name) }

// describes is false for a cluster with another server and other trust settings. That is
// no edit of kcm's entry, but someone else's under the same name.
func (c Claim) describes(cluster *api.Cluster) bool {
	return c.Hashes[ServerUnit] == UnitHash(cluster.Server) || c.Hashes[TrustUnit] == UnitHash(TrustValues(cluster)...)
}

// claimed returns the marks that a context holds for its cluster and its user. Either may be nil.
func claimed(config *api.Config, c *api.Context) (cluster, user *Mark) {
	m := ReadMark(c.Extensions)
	if m == nil {
		return nil, nil
	}
	if entry := config.Clusters[c.Cluster]; entry != nil && m.Cluster.names(c.Cluster) && m.Cluster.describes(entry) {
		cluster = &Mark{ID: m.ID, Identity: m.Identity, Hashes: m.Cluster.Hashes}
	}
	if config.AuthInfos[c.AuthInfo] != nil && m.User.names(c.AuthInfo) {
		user = &Mark{ID: m.ID, Identity: m.Identity, Hashes: m.User.Hashes}
	}
	return cluster, user
}

// EntryMarks returns, by name, the marks of the clusters and users that kcm wrote: an
// entry's own, or else the one that a context holds for it.
func EntryMarks(config *api.Config) (clusters, users map[string]*Mark) {
	clusters, users = map[string]*Mark{}, map[string]*Mark{}
	note := func(marks map[string]*Mark, name string, m *Mark) {
		if m != nil && marks[name] == nil {
			marks[name] = m
		}
	}
	for name, c := range config.Clusters {
		note(clusters, name, ReadMark(c.Extensions))
	}
	for name, u := range config.AuthInfos {
		note(users, name, ReadMark(u.Extensions))
	}
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		c := config.Contexts[name]
		cluster, user := claimed(config, c)
		note(clusters, c.Cluster, cluster)
		note(users, c.AuthInfo, user)
	}
	return clusters, users
}

// SpreadMarks is [SpreadMark] for every context of one file.
func SpreadMarks(config *api.Config) {
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		SpreadMark(config, config.Contexts[name])
	}
}

// SpreadMark gives the entries that a context speaks for marks of their own.
func SpreadMark(config *api.Config, c *api.Context) {
	cluster, user := claimed(config, c)
	if cluster != nil && config.Clusters[c.Cluster].Extensions[MarkName] == nil {
		cluster.Write(&config.Clusters[c.Cluster].Extensions)
	}
	if user != nil && config.AuthInfos[c.AuthInfo].Extensions[MarkName] == nil {
		user.Write(&config.AuthInfos[c.AuthInfo].Extensions)
	}
}

// GatherMarks moves the marks of one file's clusters and users into those of their
// contexts. An entry keeps its own if no context with a mark of version 2 can speak for it.
func GatherMarks(config *api.Config) {
	var spokenFor []*map[string]runtime.Object
	for _, c := range config.Contexts {
		m := ReadMark(c.Extensions)
		if m == nil || m.Version != markVersion {
			continue
		}
		if cluster := config.Clusters[c.Cluster]; cluster != nil {
			own := ReadMark(cluster.Extensions)
			if m.Cluster.renew(c.Cluster, own, own != nil && own.ID == m.ID && (Claim{Hashes: own.Hashes}).describes(cluster)) {
				spokenFor = append(spokenFor, &cluster.Extensions)
			}
		}
		if user := config.AuthInfos[c.AuthInfo]; user != nil {
			own := ReadMark(user.Extensions)
			if m.User.renew(c.AuthInfo, own, own != nil && own.ID == m.ID && own.Identity == m.Identity) {
				spokenFor = append(spokenFor, &user.Extensions)
			}
		}
		m.Write(&c.Extensions)
	}
	for _, extensions := range spokenFor {
		*extensions = maps.Clone(*extensions)
		delete(*extensions, MarkName)
	}
}

// renew makes c the claim on the entry that its context names now, if that entry's own
// mark fits, and reports whether it did. A claim on another name stays, because the user
// may point the context back.
func (c *Claim) renew(name string, own *Mark, fits bool) bool {
	if fits && name != "" {
		*c = Claim{UnitHash(name), own.Hashes}
		return true
	}
	if own != nil && c.names(name) {
		*c = Claim{}
	}
	return false
}
