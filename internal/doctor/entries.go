package doctor

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
)

// The rules of clientcmd.Validate are repeated here: its messages can quote a
// proxy's password, name no remedy, and miss what fails only on connecting.

// A rule is one way in which an entry's own settings make kubectl refuse it.
type rule struct {
	broken        bool
	fault, remedy string
}

func (e *exam) checkRules(at place, who fmt.Stringer, rules []rule) {
	for _, r := range rules {
		if r.broken {
			e.add(at, Invalid, r.remedy, "%s %s", who, r.fault)
		}
	}
}

const removeOne = "remove one of the two"

func (e *exam) checkCluster(n *entry[api.Cluster]) {
	c := n.value
	_, _, badServer := rest.DefaultServerUrlFor(&rest.Config{Host: c.Server})
	proxy, badProxy := url.Parse(c.ProxyURL)
	setServer := fmt.Sprintf(`run "kubectl config set-cluster %s --server URL"`, text.Word(n.name))
	e.checkRules(n.place, n, []rule{
		{c.Server == "", "has no server", setServer},
		{badServer != nil, "has a server that is not a URL", setServer},
		{c.ProxyURL != "" && (badProxy != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme)),
			"has a proxy-url that kubectl cannot use", "start it with http://, https:// or socks5://"},
		{c.CertificateAuthority != "" && len(c.CertificateAuthorityData) > 0,
			"has both certificate-authority and certificate-authority-data", removeOne},
		{c.InsecureSkipTLSVerify && (c.CertificateAuthority != "" || len(c.CertificateAuthorityData) > 0),
			"has both a certificate authority and insecure-skip-tls-verify", "remove insecure-skip-tls-verify"},
	})
	what := "the certificate authority of " + n.String()
	if data := e.content(n.place, what, c.CertificateAuthorityData, c.CertificateAuthority); data != nil {
		// A bundle works for as long as one of its authorities does.
		certs := kubeconfig.Certificates(data)
		slices.SortFunc(certs, func(a, b *x509.Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
		e.checkCertificate(n.place, what, certs, renewal(n.synced))
	}
}

func (e *exam) checkUser(n *entry[api.AuthInfo]) {
	u := kubeconfig.WithoutTunnel(n.value)
	hasCert, hasKey := u.ClientCertificate != "" || len(u.ClientCertificateData) > 0, u.ClientKey != "" || len(u.ClientKeyData) > 0
	e.checkRules(n.place, n, []rule{
		{u.Token != "" && u.Username+u.Password != "", "has both a token and a username or password", removeOne},
		{u.ClientCertificate != "" && len(u.ClientCertificateData) > 0, "has both client-certificate and client-certificate-data", removeOne},
		{hasCert && u.ClientKey != "" && len(u.ClientKeyData) > 0, "has both client-key and client-key-data", removeOne},
		{hasCert && !hasKey, "has a client certificate but no key", "add client-key or client-key-data"},
		{u.Exec != nil && u.AuthProvider != nil, "has both exec and auth-provider", "remove auth-provider"},
		{u.Impersonate == "" && (u.ImpersonateUID != "" || len(u.ImpersonateGroups)+len(u.ImpersonateUserExtra) > 0),
			`has as-uid, as-groups or as-user-extra without "as"`, `add "as" with the user to impersonate`},
	})
	e.checkPlugin(n)

	what := "the client certificate of " + n.String()
	cert := e.content(n.place, what, u.ClientCertificateData, u.ClientCertificate)
	key := e.content(n.place, "the client key of "+n.String(), u.ClientKeyData, u.ClientKey)
	if u.Token == "" {
		e.content(n.place, "the token of "+n.String(), nil, u.TokenFile)
	}
	e.checkSecretFile(n, u.ClientKey)
	e.checkSecretFile(n, u.TokenFile)
	if cert == nil {
		return
	}
	certs := kubeconfig.Certificates(cert)
	e.checkCertificate(n.place, what, certs, renewal(n.synced))
	if _, err := tls.X509KeyPair(cert, key); err != nil && key != nil && len(certs) > 0 {
		e.add(n.place, Certificate, renewal(n.synced), "the client key of %s is not the key of its certificate", n)
	}
}

func renewal(synced bool) string {
	if synced {
		return `run "kcm sync" to fetch the one that the provider has now`
	}
	return `get a new kubeconfig from the cluster, and run "kcm import FILE"`
}

// content returns embedded data, or else that of the file, or else nil.
func (e *exam) content(at place, what string, data []byte, path string) []byte {
	if len(data) > 0 {
		return data
	}
	// A pipe or a device may well work, and reading it here could take its content.
	if info, err := os.Stat(path); path == "" || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	data, err := kubeconfig.ReadReferenced(path)
	if errors.Is(err, fs.ErrNotExist) {
		e.add(at, MissingFile, "put that file back, or correct the path", "%s is in %s, which does not exist", what, path)
	} else if err != nil {
		e.add(at, MissingFile, "check the path and its permissions", "%s cannot be read: %v", what, err)
	}
	return data
}

// notice is how long before its end a certificate is reported.
const notice = 30 * 24 * time.Hour

// checkCertificate judges the first of certs.
func (e *exam) checkCertificate(at place, what string, certs []*x509.Certificate, remedy string) {
	if len(certs) == 0 {
		e.add(at, Certificate, remedy, "%s is not a certificate in PEM form", what)
		return
	}
	const layout = "2006-01-02 15:04 MST"
	from, to := certs[0].NotBefore.UTC(), certs[0].NotAfter.UTC()
	switch left := time.Until(to); {
	case left < 0:
		e.add(at, Certificate, remedy, "%s expired on %s", what, to.Format(layout))
	case time.Until(from) > 0:
		e.add(at, Certificate, "check this machine's clock", "%s is not valid until %s", what, from.Format(layout))
	// One that was issued for hours or days would otherwise always be reported.
	case left < min(notice, to.Sub(from)/2):
		e.add(at.warning(), Certificate, remedy, "%s expires on %s", what, to.Format(layout))
	}
}
