package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// Export returns a kubeconfig that holds the named contexts of config and needs
// no other file. It carries no marks. Without secrets it is safe to share: it
// keeps how to log in, but no token, key, password or foreign extension.
func Export(config *api.Config, names []string, secrets bool) (*api.Config, error) {
	out := api.NewConfig()
	tunnels := map[string]*kubeconfig.Tunnel{} // by user
	for _, name := range names {
		c := config.Contexts[name]
		if c == nil {
			return nil, text.NoContext(name, sortedKeys(config.Contexts))
		}
		if err := dangling(config, name); err != nil {
			return nil, hint.With(err, `run "kcm doctor"`)
		}
		out.Contexts[name] = c.DeepCopy()
		out.Clusters[c.Cluster] = config.Clusters[c.Cluster].DeepCopy()
		u := config.AuthInfos[c.AuthInfo]
		if tunnel := kubeconfig.TunnelOf(u); tunnel != nil {
			tunnels[c.AuthInfo], u = tunnel, kubeconfig.WithoutTunnel(u)
		}
		if u != nil && secrets {
			out.AuthInfos[c.AuthInfo] = u.DeepCopy()
		} else if u != nil {
			out.AuthInfos[c.AuthInfo] = withoutSecrets(u)
		}
	}
	if len(names) == 1 {
		out.CurrentContext = names[0]
	} else if slices.Contains(names, config.CurrentContext) {
		out.CurrentContext = config.CurrentContext
	}
	kubeconfig.RemoveMarks(out)
	if !secrets {
		for _, c := range out.Clusters {
			c.Server, c.ProxyURL, c.Extensions = secret.URL(c.Server), secret.URL(c.ProxyURL), nil
		}
		for _, c := range out.Contexts {
			c.Extensions = nil
		}
	}
	if err := flatten(out); err != nil {
		return out, err
	}
	return out, exportTunnels(out, tunnels, secrets)
}

// dangling fails if a context names a cluster or user that config lacks.
func dangling(config *api.Config, name string) error {
	c := config.Contexts[name]
	if config.Clusters[c.Cluster] == nil {
		return fmt.Errorf("context %q names cluster %q, which does not exist", name, c.Cluster)
	}
	if c.AuthInfo != "" && config.AuthInfos[c.AuthInfo] == nil {
		return fmt.Errorf("context %q names user %q, which does not exist", name, c.AuthInfo)
	}
	return nil
}

// flatten embeds the files that resolved entries name.
func flatten(config *api.Config) error {
	var failed error
	embed := func(path *string, data *[]byte) {
		if *path != "" && len(*data) == 0 && failed == nil {
			*data, failed = kubeconfig.ReadReferenced(*path)
		}
		*path = ""
	}
	for _, c := range config.Clusters {
		embed(&c.CertificateAuthority, &c.CertificateAuthorityData)
	}
	for _, u := range config.AuthInfos {
		embed(&u.ClientCertificate, &u.ClientCertificateData)
		embed(&u.ClientKey, &u.ClientKeyData)
		var token []byte
		embed(&u.TokenFile, &token)
		if len(token) > 0 {
			u.Token = strings.TrimSpace(string(token))
		}
	}
	if failed != nil {
		return hint.With(fmt.Errorf("cannot embed a file that the kubeconfig names: %w", failed), "put that file back, or correct the path")
	}
	return nil
}

// withoutSecrets returns what of a user may be shared.
func withoutSecrets(u *api.AuthInfo) *api.AuthInfo {
	u = u.DeepCopy()
	out := &api.AuthInfo{Exec: u.Exec, AuthProvider: u.AuthProvider}
	impersonationUnit.copy(out, u)
	if p := out.AuthProvider; p != nil {
		maps.DeleteFunc(p.Config, func(key, _ string) bool {
			public := []string{
				"apiserver-id", "client-id", "environment", "extra-scopes",
				"idp-certificate-authority-data", "idp-issuer-url", "tenant-id",
			}
			return !slices.Contains(public, key)
		})
	}
	if e := out.Exec; e != nil {
		e.Command, e.Args, e.InstallHint = secret.Command(e.Command), secret.Args(e.Args), secret.Text(e.InstallHint)
		e.Env = slices.DeleteFunc(e.Env, func(v api.ExecEnvVar) bool { return !secret.Harmless(v.Name) })
		// Where kcm is installed here says nothing about another machine.
		if kubeconfig.IsKcm(e.Command) {
			e.Command = "kcm"
		}
	}
	return out
}
