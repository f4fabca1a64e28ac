package testcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// A pki is one cluster's certificates and keys, as PEM.
type pki struct {
	ca                                []byte
	serverCert, serverKey, accountKey string
	clientCert, clientKey             string
}

func newPKI() (pki, error) {
	var keys [4]*ecdsa.PrivateKey
	var encoded [4]string
	for i := range keys {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return pki{}, err
		}
		der, err := x509.MarshalECPrivateKey(key)
		if err != nil {
			return pki{}, err
		}
		keys[i], encoded[i] = key, string(encode("EC PRIVATE KEY", der))
	}
	caKey, serverKey := keys[0], keys[1]

	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kcm test CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		SubjectKeyId: []byte("kcm test CA"), // Python refuses a certificate that does not name its issuer's key
	}
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	if err != nil {
		return pki{}, err
	}
	// Only the parsed form has the key's ID, which Python wants in each certificate that it signs.
	if ca, err = x509.ParseCertificate(caDER); err != nil {
		return pki{}, err
	}
	serverDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: "kube-apiserver"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, serverKey.Public(), caKey)
	if err != nil {
		return pki{}, err
	}
	clientDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: CertifiedUser, Organization: []string{"system:masters"}}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca, keys[3].Public(), caKey)
	if err != nil {
		return pki{}, err
	}
	return pki{
		clientCert: string(encode("CERTIFICATE", clientDER)), clientKey: encoded[3],
		ca: encode("CERTIFICATE", caDER), serverCert: string(encode("CERTIFICATE", serverDER)),
		serverKey: encoded[1], accountKey: encoded[2],
	}, nil
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
