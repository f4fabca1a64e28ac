package kubeconfig

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// SameServer reports whether two addresses are spellings of one. No address is the
// same as an empty one.
func SameServer(a, b string) bool { return a != "" && ServerKey(a) == ServerKey(b) }

// ServerKey returns an address in one spelling, HOST:PORT/PATH, to compare or to look
// up by. What is not an address stays as it is. Unlocks are stored under these keys,
// so the spelling must not change.
func ServerKey(server string) string {
	key, _ := readServer(server)
	return key
}

// IsPrivateServer reports whether an address means something only on one machine or
// network. Such an address, as 127.0.0.1:6443, can stand for many clusters.
func IsPrivateServer(server string) bool {
	_, private := readServer(server)
	return private
}

func readServer(server string) (key string, private bool) {
	address := server
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return server, false
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host, private = ip.String(), ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	usualPort := "443"
	if u.Scheme == "http" {
		usualPort = "80"
	}
	return net.JoinHostPort(host, cmp.Or(u.Port(), usualPort)) + strings.TrimRight(u.Path, "/"), private
}
