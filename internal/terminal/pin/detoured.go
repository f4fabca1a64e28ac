package pin

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// undoDetours gives contexts their real clusters and users back, and takes every
// detour's entries out of the comparison, under any name.
func (m *threeWay) undoDetours() {
	shown := m.pinned.DeepCopy()
	for _, name := range sortedKeys(m.written.Clusters) {
		context, isDetour := strings.CutPrefix(name, detourPrefix)
		if !isDetour {
			continue
		}
		cluster, user, direct := m.written.Clusters[name], m.written.AuthInfos[name], m.real.Contexts[context]
		if direct == nil {
			direct = &api.Context{}
		}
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
		m.takeHiddenEdits(direct, shown)
	}
	isDetour := func(name string) bool { return strings.HasPrefix(name, detourPrefix) }
	for _, config := range []*api.Config{m.written, m.pinned} {
		maps.DeleteFunc(config.Clusters, func(name string, _ *api.Cluster) bool { return isDetour(name) })
		maps.DeleteFunc(config.AuthInfos, func(name string, _ *api.AuthInfo) bool { return isDetour(name) })
		maps.DeleteFunc(config.Contexts, func(_ string, c *api.Context) bool { return isDetour(c.Cluster) || isDetour(c.AuthInfo) })
	}
}

// takeHiddenEdits deals with the real cluster and user of a detoured context, which the
// pin did not show. "kubectl config set-cluster" then makes a new entry of that name
// with only the fields that it was given, and those are an edit of the real one.
//
// A tool that adds a context for another server has merely found the name free. Its
// entries are left alone, so that both sides are kept. shown is the pin as the tool left it.
func (m *threeWay) takeHiddenEdits(direct *api.Context, shown *api.Config) {
	cluster, user := m.real.Clusters[direct.Cluster], m.real.AuthInfos[direct.AuthInfo]
	if cluster == nil {
		return
	}
	for _, c := range shown.Contexts {
		sharesName := c.Cluster == direct.Cluster || c.AuthInfo == direct.AuthInfo
		if to := shown.Clusters[c.Cluster]; sharesName && to != nil && cmp.Or(to.Server, cluster.Server) != cluster.Server &&
			!strings.HasPrefix(c.Cluster, detourPrefix) && m.written.Clusters[c.Cluster] == nil {
			return
		}
	}
	if edit := m.pinned.Clusters[direct.Cluster]; edit != nil && m.written.Clusters[direct.Cluster] == nil {
		m.written.Clusters[direct.Cluster], m.pinned.Clusters[direct.Cluster] = cluster, editedCluster(cluster, edit)
	}
	if edit := m.pinned.AuthInfos[direct.AuthInfo]; edit != nil && user != nil && m.written.AuthInfos[direct.AuthInfo] == nil {
		m.written.AuthInfos[direct.AuthInfo], m.pinned.AuthInfos[direct.AuthInfo] = user, editedUser(user, edit)
	}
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

// editedUser returns edit if that is a whole credential, or else real with the fields that it sets.
func editedUser(real, edit *api.AuthInfo) *api.AuthInfo {
	hasCertificate := edit.ClientCertificate != "" || len(edit.ClientCertificateData) > 0
	hasKey := edit.ClientKey != "" || len(edit.ClientKeyData) > 0
	hasPlugin := edit.Exec != nil && edit.Exec.Command != ""
	if edit.Token != "" || edit.TokenFile != "" || hasCertificate && hasKey || hasPlugin {
		return edit
	}
	u := real.DeepCopy()
	if hasCertificate {
		u.ClientCertificate, u.ClientCertificateData = edit.ClientCertificate, edit.ClientCertificateData
	}
	if hasKey {
		u.ClientKey, u.ClientKeyData = edit.ClientKey, edit.ClientKeyData
	}
	u.Username, u.Password = cmp.Or(edit.Username, u.Username), cmp.Or(edit.Password, u.Password)
	u.Impersonate = cmp.Or(edit.Impersonate, u.Impersonate)
	u.AuthProvider = cmp.Or(edit.AuthProvider, u.AuthProvider)
	if edit.Exec != nil && u.Exec != nil {
		editPlugin(u.Exec, edit.Exec)
	}
	return u
}

// editPlugin does what the --exec flags of "kubectl config set-credentials" do.
func editPlugin(plugin, edit *api.ExecConfig) {
	plugin.APIVersion = cmp.Or(edit.APIVersion, plugin.APIVersion)
	if len(edit.Args) > 0 {
		plugin.Args = edit.Args
	}
	for _, variable := range edit.Env {
		plugin.Env = slices.DeleteFunc(plugin.Env, func(v api.ExecEnvVar) bool { return v.Name == variable.Name })
		plugin.Env = append(plugin.Env, variable)
	}
}
