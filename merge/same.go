package merge

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// content returns embedded data, or else that of the file, or else the path itself.
func content(data []byte, path string) []byte {
	if len(data) > 0 || path == "" {
		return bytes.TrimSpace(data)
	}
	if data, err := kubeconfig.ReadReferenced(path); err == nil {
		return bytes.TrimSpace(data)
	}
	return []byte(path)
}

// sameCluster compares two resolved entries. Every k3s file names the same
// loopback server, so the address alone says nothing.
func sameCluster(a, b *api.Cluster) bool {
	return kubeconfig.ServerKey(a.Server) == kubeconfig.ServerKey(b.Server) && approach(a.Server) == approach(b.Server) &&
		a.TLSServerName == b.TLSServerName &&
		bytes.Equal(content(a.CertificateAuthorityData, a.CertificateAuthority), content(b.CertificateAuthorityData, b.CertificateAuthority))
}

// approach returns what an address says of how to speak to its server, which two
// entries for one server need not share.
func approach(server string) string {
	u, err := url.Parse(server)
	if err != nil {
		return ""
	}
	return u.Scheme + " " + u.User.String()
}

// subject returns whom a certificate or a JSON web token names, or "".
func subject(u *api.AuthInfo) string {
	if certs := kubeconfig.Certificates(content(u.ClientCertificateData, u.ClientCertificate)); len(certs) > 0 {
		return certs[0].Subject.String()
	}
	token := u.Token
	if u.AuthProvider != nil {
		token = u.AuthProvider.Config["id-token"]
	}
	var claims struct {
		Sub string `json:"sub"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil {
			return claims.Sub
		}
	}
	return u.Username
}

// sameUser reports whether two resolved users of one cluster are one person, with
// perhaps a rotated credential. sameName says whether their names suggest it.
func sameUser(have, incoming *api.AuthInfo, sameName bool) bool {
	kindHave, kindIncoming := kubeconfig.Auth(have), kubeconfig.Auth(incoming)
	switch {
	case impersonationUnit.hash(have) != impersonationUnit.hash(incoming):
		return false
	case kindHave == "" || kindIncoming == "":
		return sameName
	case sameCredential(have, incoming):
		return true
	case have.Exec != nil && incoming.Exec != nil:
		// Other arguments usually mean another profile or role.
		a, b := withoutSecrets(have).Exec, withoutSecrets(incoming).Exec
		return sameName && a.Command == b.Command && slices.Equal(a.Args, b.Args) && slices.Equal(a.Env, b.Env) && !otherSettings(have, incoming)
	case kindHave != kindIncoming:
		return false
	}
	if a, b := subject(have), subject(incoming); a != "" && b != "" {
		return a == b
	}
	return sameName
}

// otherSettings reports whether both exec blocks carry variables that cannot be
// shown and these differ: a rotated key, or just as well another person's.
func otherSettings(a, b *api.AuthInfo) bool {
	hasHidden := func(u *api.AuthInfo) bool { return len(withoutSecrets(u).Exec.Env) < len(u.Exec.Env) }
	return hasHidden(a) && hasHidden(b) && !slices.Equal(a.Exec.Env, b.Exec.Env)
}
