package kubeconfig

import (
	"crypto/x509"
	"encoding/pem"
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

// Fingerprint tells clusters apart, whatever their entries are called. A synced
// cluster keeps its own when the provider renews its authority or its address.
// m is the cluster's mark from [EntryMarks], or nil.
func Fingerprint(c *api.Cluster, m *Mark) string {
	if m != nil {
		return Hash([]byte(m.ID))[:16]
	}
	return Hash(append([]byte(c.Server+"\n"+c.CertificateAuthority+"\n"), c.CertificateAuthorityData...))[:16]
}
