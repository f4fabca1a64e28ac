package kubeconfig

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"
)

// RetiredExec is the exec protocol that kubectl loads but has refused to use since 1.24.
const RetiredExec = "client.authentication.k8s.io/v1alpha1"

// Certificates returns the certificates in PEM data, leaving out what is not one.
func Certificates(data []byte) []*x509.Certificate {
	var certs []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

// CAExpiry returns when the last authority of a bundle expires, or zero.
func CAExpiry(data []byte) time.Time {
	var last time.Time
	for _, cert := range Certificates(data) {
		if cert.NotAfter.After(last) {
			last = cert.NotAfter
		}
	}
	return last
}

// CertExpiry returns when the first certificate of a chain expires, or zero.
func CertExpiry(data []byte) time.Time {
	if certs := Certificates(data); len(certs) > 0 {
		return certs[0].NotAfter
	}
	return time.Time{}
}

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

// Fingerprint tells clusters apart, whatever their entries are called. A synced
// cluster keeps its own when the provider renews its authority or its address.
func Fingerprint(c *api.Cluster) string {
	if m := ReadMark(c.Extensions); m != nil {
		return Hash([]byte(m.ID))[:16]
	}
	return Hash(append([]byte(c.Server+"\n"+c.CertificateAuthority+"\n"), c.CertificateAuthorityData...))[:16]
}

// AsksKcm reports whether a user has no credential but what "kcm token" gives it,
// perhaps through a wrapper.
func AsksKcm(user *api.AuthInfo) bool { return TokenKind(user) != "" }

// TokenKind returns the word after "kcm token" in a user that [AsksKcm], or else "".
func TokenKind(user *api.AuthInfo) string {
	if user == nil || user.Exec == nil || !strings.HasPrefix(Auth(user), "exec ") {
		return ""
	}
	// The program may have any name, but no other has these subcommands.
	args := user.Exec.Args
	at := slices.Index(args, "token") + 1
	if at > 0 && at < len(args) && slices.Contains([]string{"eks", "vault", "rancher"}, args[at]) {
		return args[at]
	}
	return ""
}
