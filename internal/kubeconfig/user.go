package kubeconfig

import (
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"
)

// These describe the credential that a user presents. Each gives the same answer with
// and without a tunnel, so their callers need not know of tunnels.

// Auth names the kind of credential that a user presents, or "" for none.
func Auth(u *api.AuthInfo) string {
	u = WithoutTunnel(u)
	switch {
	case u.Token != "" || u.TokenFile != "":
		return "token"
	case len(u.ClientCertificateData) > 0 || u.ClientCertificate != "":
		return "certificate"
	case u.Password != "":
		return "password"
	case u.Exec != nil:
		return "exec " + fileName(ProgramPath(u.Exec.Command))
	case u.AuthProvider != nil:
		return "auth-provider " + u.AuthProvider.Name
	}
	return ""
}

// PluginOf returns a user's own credential plugin, or nil.
func PluginOf(u *api.AuthInfo) *api.ExecConfig {
	if u == nil {
		return nil
	}
	return WithoutTunnel(u).Exec
}

// UsesPlugin reports whether a user has a plugin, and no credential that wins over it.
func UsesPlugin(u *api.AuthInfo) bool { return u != nil && strings.HasPrefix(Auth(u), "exec ") }

// ClientCertExpiry returns when a user's embedded certificate expires, or zero.
func ClientCertExpiry(u *api.AuthInfo) time.Time {
	return CertExpiry(WithoutTunnel(u).ClientCertificateData)
}
