package rest

import (
	"context"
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
	// ServerName, if set, is the name that the server's certificate must have.
	ServerName string
	// SkipVerify accepts any certificate.
	SkipVerify bool
	// Socket, if set, is the Unix socket that takes every connection.
	Socket string
	// FollowOnce lets a server send a request on, with its login, to one other. It is
	// for Vault, whose standby nodes name the active one.
	FollowOnce bool

	// untrusted, if set, is the remedy for a certificate that does not pass.
	untrusted string
}

// Transport returns a new pool of connections over the network.
func (n Network) Transport() *http.Transport {
	proxy := http.ProxyFromEnvironment
	if n.Proxy != nil {
		proxy = http.ProxyURL(n.Proxy)
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	dial := dialer.DialContext
	if n.Socket != "" {
		proxy = nil
		dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", n.Socket)
		}
	}
	return &http.Transport{
		Proxy:               proxy,
		DialContext:         dial,
		TLSClientConfig:     &tls.Config{RootCAs: n.Roots, ServerName: n.ServerName, InsecureSkipVerify: n.SkipVerify},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: Parallel,
		ForceAttemptHTTP2:   true,
	}
}

// checkRedirect never lets a login go from HTTPS to HTTP, or by HTTP to another machine.
func (n Network) checkRedirect(next *http.Request, before []*http.Request) error {
	if n.FollowOnce && len(before) == 1 && isSafe(next.URL) && (next.URL.Scheme == "https" || before[0].URL.Scheme == "http") {
		return nil
	}
	return http.ErrUseLastResponse
}

// isSafe reports whether a login may be sent to an address.
func isSafe(u *url.URL) bool {
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Host != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http" && loopback)
}
