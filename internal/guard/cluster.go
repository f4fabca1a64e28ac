package guard

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"kcm/merge"
)

// SameCluster reports whether two contexts lead to one cluster: a provider gave
// them the same ID, or they have the same server.
func SameCluster(a, b merge.Context) bool {
	if a.ID != "" && a.ID == b.ID && a.Provider == b.Provider {
		return true
	}
	server, private := serverOf(a)
	if other, _ := serverOf(b); server == "" || server != other {
		return false
	}
	// An address such as 127.0.0.1:6443 can stand for many clusters, each behind its own
	// tunnel. Their authorities tell them apart, where both are known.
	return !private || a.CAExpiry.IsZero() || b.CAExpiry.IsZero() || a.CAExpiry.Equal(b.CAExpiry)
}

// ClusterKey returns the name under which c's cluster is unlocked and remembered.
func ClusterKey(c merge.Context) string {
	server, private := serverOf(c)
	if private && !c.CAExpiry.IsZero() {
		return fmt.Sprint(server, " ", c.CAExpiry.Unix())
	}
	return server
}

// addresses returns texts of which two contexts of one cluster share at least one.
func addresses(c merge.Context) []string {
	server, _ := serverOf(c)
	if c.ID == "" {
		return []string{server}
	}
	return []string{server, idKey(c)}
}

// serverOf returns c's server in one spelling, and whether that is an address that
// only means something on one machine or network.
func serverOf(c merge.Context) (server string, private bool) {
	address := c.Server
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return c.Server, false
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
