package rest

import (
	"crypto/x509"
	"errors"
	"net/url"

	"kcm/internal/text/hint"
)

// Private returns the network of a server that its users run themselves, and whose
// command has the flag --ca-cert. authorities are in PEM. Either argument may be empty.
func Private(authorities []byte, proxy string) (Network, error) {
	n := Network{untrusted: "give its certificate authority with --ca-cert, as a PEM file"}
	if len(authorities) > 0 {
		n.Roots = x509.NewCertPool()
		if !n.Roots.AppendCertsFromPEM(authorities) {
			return n, hint.With(errors.New("the certificate authority holds no certificate"), "%s", n.untrusted)
		}
	}
	if proxy == "" {
		return n, nil
	}
	address, err := url.Parse(proxy)
	if err != nil || address.Host == "" {
		// The library's message quotes the address, which can hold a password.
		return n, hint.With(errors.New("the proxy's address is not a URL"), "give one such as http://proxy.example.com:3128")
	}
	n.Proxy = address
	return n, nil
}
