package keeper

import (
	"cmp"
	"maps"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate"
)

// ungate takes the gate out of base and now, so that they differ as they would have if
// the tool had seen the real entries.
func (m *merger) ungate() {
	realCluster, realUser := m.realNames()
	for name, was := range m.base.Clusters {
		direct, edited := m.real.Clusters[name], m.now.Clusters[name]
		if !gate.IsAddress(was.Server) || direct == nil {
			continue
		}
		if m.base.Clusters[name] = direct; edited != nil {
			m.now.Clusters[name] = ungatedCluster(was, edited, direct)
		}
	}
	for name, was := range m.base.AuthInfos {
		if edited := m.now.AuthInfos[name]; gate.IsUser(was) && edited != nil && !users.same(was, edited) {
			m.leave("user %q is kcm's own; to change the login, name the real user", name)
			m.now.AuthInfos[name] = was
		}
	}
	for _, config := range []*api.Config{m.base, m.now} {
		for name, c := range config.Contexts {
			c.Cluster = cmp.Or(realCluster[c.Cluster], c.Cluster)
			if user, known := realUser[c.AuthInfo]; known {
				c.AuthInfo = user
			}
			if cluster := config.Clusters[c.Cluster]; gate.IsUser(config.AuthInfos[c.AuthInfo]) || cluster != nil && gate.IsAddress(cluster.Server) {
				// The real files no longer say what it stood for.
				if delete(config.Contexts, name); config == m.base {
					delete(m.now.Contexts, name)
				} else if m.real.Contexts[name] == nil {
					m.leave("context %q leads to the gate, and kcm cannot tell its real entries", name)
				}
			}
		}
	}
	for _, config := range []*api.Config{m.base, m.now} {
		maps.DeleteFunc(config.Clusters, func(_ string, c *api.Cluster) bool { return gate.IsAddress(c.Server) })
		maps.DeleteFunc(config.AuthInfos, func(name string, u *api.AuthInfo) bool { return gate.IsUser(u) || realUser[name] != "" })
	}
}

// realNames returns the real entries' names for those of the gate, and for the copies that
// a tool has made of them, as "oc project" does.
func (m *merger) realNames() (realCluster, realUser map[string]string) {
	realCluster, realUser = map[string]string{}, map[string]string{}
	// behind has, for each of the gate's addresses, a real context that it stands for: at best the current one.
	behind := map[string]*api.Context{}
	for _, name := range sortedKeys(m.base.Contexts) {
		c, direct := m.base.Contexts[name], m.real.Contexts[name]
		cluster := m.base.Clusters[c.Cluster]
		if direct == nil || cluster == nil || !gate.IsAddress(cluster.Server) {
			continue
		}
		if gate.IsUser(m.base.AuthInfos[c.AuthInfo]) {
			realUser[c.AuthInfo] = direct.AuthInfo
		}
		if m.real.Clusters[c.Cluster] == nil {
			realCluster[c.Cluster] = direct.Cluster
		}
		if behind[cluster.Server] == nil || name == m.base.CurrentContext {
			behind[cluster.Server] = direct
		}
	}
	for name, u := range m.now.AuthInfos {
		if m.base.AuthInfos[name] != nil || !gate.IsUser(u) {
			continue
		}
		for original, was := range m.base.AuthInfos {
			if user, known := realUser[original]; known && gate.SameRoute(u, was) {
				realUser[name] = user
			}
		}
	}
	for _, c := range m.now.Contexts {
		cluster := m.now.Clusters[c.Cluster]
		if cluster == nil || behind[cluster.Server] == nil {
			continue
		}
		direct, user := behind[cluster.Server], m.now.AuthInfos[c.AuthInfo]
		if m.base.Clusters[c.Cluster] == nil {
			realCluster[c.Cluster] = direct.Cluster
		}
		// The copy of the gate's user may hold only a local token, or nothing.
		isCopy := m.base.AuthInfos[c.AuthInfo] == nil && (gate.IsUser(user) || users.same(user, api.NewAuthInfo()))
		if _, known := realUser[c.AuthInfo]; isCopy && !known {
			realUser[c.AuthInfo] = direct.AuthInfo
		}
	}
	return realCluster, realUser
}

// ungatedCluster returns direct with what a tool has changed between was and edited.
func ungatedCluster(was, edited, direct *api.Cluster) *api.Cluster {
	was, edited, direct = was.DeepCopy(), edited.DeepCopy(), direct.DeepCopy()
	// Clients take only one way to trust a server, so a new one replaces all three.
	distrust := func(c *api.Cluster) {
		c.CertificateAuthority, c.CertificateAuthorityData, c.InsecureSkipTLSVerify = "", nil, false
	}
	if distrust(was); gate.IsAuthority(edited) {
		distrust(edited)
	} else {
		distrust(direct)
	}
	// kubectl and the AWS CLI drop this name when they write an address, but the pin did not show it.
	if !gate.IsAddress(edited.Server) {
		direct.TLSServerName = ""
	}
	merged, _ := mergeFields(was, edited, direct, true)
	return merged
}
