package pin

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// undoDetours gives contexts their real clusters and users back, and takes every
// detour's entries out of the comparison, under any name.
func (m *threeWay) undoDetours() {
	isDetour := func(name string) bool { return strings.HasPrefix(name, detourPrefix) }
	directOf := map[string]*api.Context{}
	for _, name := range sortedKeys(m.written.Clusters) {
		if isDetour(name) {
			directOf[name] = cmp.Or(m.real.Contexts[strings.TrimPrefix(name, detourPrefix)], &api.Context{})
			m.moveNamesakes(directOf[name])
		}
	}
	for _, name := range sortedKeys(directOf) {
		cluster, user, direct := m.written.Clusters[name], m.written.AuthInfos[name], directOf[name]
		for _, config := range []*api.Config{m.written, m.pinned} {
			for _, c := range config.Contexts {
				if c.Cluster == name {
					c.Cluster = direct.Cluster
				}
				if c.AuthInfo == name {
					c.AuthInfo = direct.AuthInfo
				}
			}
		}
		maps.DeleteFunc(m.pinned.Clusters, func(_ string, c *api.Cluster) bool { return c.Server == cluster.Server })
		maps.DeleteFunc(m.pinned.AuthInfos, func(_ string, u *api.AuthInfo) bool { return users.same(u, user) })
		m.takeHiddenEdits(direct)
	}
	for _, config := range []*api.Config{m.written, m.pinned} {
		maps.DeleteFunc(config.Clusters, func(name string, _ *api.Cluster) bool { return isDetour(name) })
		maps.DeleteFunc(config.AuthInfos, func(name string, _ *api.AuthInfo) bool { return isDetour(name) })
		maps.DeleteFunc(config.Contexts, func(_ string, c *api.Context) bool { return isDetour(c.Cluster) || isDetour(c.AuthInfo) })
	}
}

// moveNamesakes gives other names to the entries of another cluster, which a tool has
// added under the names of direct's. The pin did not show those, so they seemed free.
func (m *threeWay) moveNamesakes(direct *api.Context) {
	real := m.real.Clusters[direct.Cluster]
	if real == nil {
		return
	}
	for _, name := range sortedKeys(m.pinned.Contexts) {
		c := m.pinned.Contexts[name]
		to := m.pinned.Clusters[c.Cluster]
		if to == nil || m.written.Clusters[c.Cluster] != nil || cmp.Or(to.Server, real.Server) == real.Server {
			continue
		}
		if c.Cluster == direct.Cluster {
			clusters.moveAside(m, c.Cluster, func(c *api.Context) *string { return &c.Cluster })
		}
		if c.AuthInfo == direct.AuthInfo {
			users.moveAside(m, c.AuthInfo, func(c *api.Context) *string { return &c.AuthInfo })
		}
	}
}

// moveAside renames an entry that a tool has added to the pin. field is where a context names it.
func (l list[T]) moveAside(m *threeWay, name string, field func(*api.Context) *string) {
	added := l.of(m.pinned)[name]
	if added == nil || l.of(m.written)[name] != nil || l.same(added, l.of(m.real)[name]) {
		return
	}
	other := l.nameForCopy(m, name)
	delete(l.of(m.pinned), name)
	l.of(m.pinned)[other] = added
	for _, c := range m.pinned.Contexts {
		if *field(c) == name {
			*field(c) = other
		}
	}
	m.notes = append(m.notes, l.nameTaken(name, other))
}

// takeHiddenEdits deals with direct's cluster and user, which the pin did not show.
// "kubectl config set-cluster" then makes a new entry of that name with only the fields
// that it was given, and those are an edit of the real one.
func (m *threeWay) takeHiddenEdits(direct *api.Context) {
	if name := direct.Cluster; clusters.wasHidden(m, name) {
		m.written.Clusters[name] = m.real.Clusters[name]
		m.pinned.Clusters[name] = editedCluster(m.real.Clusters[name], m.pinned.Clusters[name])
	}
	name := direct.AuthInfo
	if !users.wasHidden(m, name) {
		return
	}
	// kubectl drops --exec-env and --exec-arg for a user that has no plugin.
	if users.same(m.pinned.AuthInfos[name], api.NewAuthInfo()) {
		m.notes = append(m.notes, fmt.Sprintf("the edit of user %q was not made, because a pin hides a guarded user; "+
			"run it again with --kubeconfig and the path of your kubeconfig", name))
	}
	m.written.AuthInfos[name] = m.real.AuthInfos[name]
	m.pinned.AuthInfos[name] = editedUser(m.real.AuthInfos[name], m.pinned.AuthInfos[name])
}

// wasHidden reports whether a tool has written under the name of a real entry that the pin lacked.
func (l list[T]) wasHidden(m *threeWay, name string) bool {
	return l.of(m.pinned)[name] != nil && l.of(m.real)[name] != nil && l.of(m.written)[name] == nil
}

// editedCluster returns real with the fields that edit sets.
func editedCluster(real, edit *api.Cluster) *api.Cluster {
	c := real.DeepCopy()
	c.Server = cmp.Or(edit.Server, c.Server)
	c.TLSServerName = cmp.Or(edit.TLSServerName, c.TLSServerName)
	c.ProxyURL = cmp.Or(edit.ProxyURL, c.ProxyURL)
	c.DisableCompression = edit.DisableCompression || c.DisableCompression
	// Clients take only one of these three.
	if edit.CertificateAuthority != "" || len(edit.CertificateAuthorityData) > 0 || edit.InsecureSkipTLSVerify {
		c.CertificateAuthority, c.CertificateAuthorityData = edit.CertificateAuthority, edit.CertificateAuthorityData
		c.InsecureSkipTLSVerify = edit.InsecureSkipTLSVerify
	}
	maps.Copy(c.Extensions, edit.Extensions)
	return c
}

// editedUser returns real with the fields that edit sets.
func editedUser(real, edit *api.AuthInfo) *api.AuthInfo {
	u := real.DeepCopy()
	u.Token, u.TokenFile = cmp.Or(edit.Token, u.Token), cmp.Or(edit.TokenFile, u.TokenFile)
	if edit.ClientCertificate != "" || len(edit.ClientCertificateData) > 0 {
		u.ClientCertificate, u.ClientCertificateData = edit.ClientCertificate, edit.ClientCertificateData
	}
	if edit.ClientKey != "" || len(edit.ClientKeyData) > 0 {
		u.ClientKey, u.ClientKeyData = edit.ClientKey, edit.ClientKeyData
	}
	u.Username, u.Password = cmp.Or(edit.Username, u.Username), cmp.Or(edit.Password, u.Password)
	u.Impersonate = cmp.Or(edit.Impersonate, u.Impersonate)
	// Clients refuse a user that has both of these.
	if edit.AuthProvider != nil || edit.Exec != nil && edit.Exec.Command != "" {
		u.AuthProvider, u.Exec = edit.AuthProvider, edit.Exec
	}
	return u
}
