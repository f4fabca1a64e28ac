package rest

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"time"
)

// A Network says how to reach a cloud. The zero value uses the proxy variables and
// the system's certificate authorities.
type Network struct {
	Proxy *url.URL
	Roots *x509.CertPool

	// untrusted, if set, is the remedy for a certificate that does not pass.
	untrusted string
}

// Transport returns a new pool of connections over the network.
func (n Network) Transport() *http.Transport {
	proxy := http.ProxyFromEnvironment
	if n.Proxy != nil {
		proxy = http.ProxyURL(n.Proxy)
	}
	return &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: n.Roots},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: Parallel,
		ForceAttemptHTTP2:   true,
	}
}
