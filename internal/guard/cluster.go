package guard

import (
	"fmt"
	"strings"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// SameCluster reports whether two contexts lead to one cluster: a provider gave
// them the same ID, or they have the same server.
func SameCluster(a, b merge.Context) bool {
	if a.ID != "" && a.ID == b.ID && a.Provider == b.Provider {
		return true
	}
	if !kubeconfig.SameServer(a.Server, b.Server) {
		return false
	}
	if a.Subcluster != "" && b.Subcluster != "" && a.Subcluster != b.Subcluster {
		return false
	}
	// An address such as 127.0.0.1:6443 can stand for many clusters, each behind its own
	// tunnel. Their authorities tell them apart, where both are known.
	return !kubeconfig.IsPrivateServer(a.Server) || a.CAExpiry.IsZero() || b.CAExpiry.IsZero() || a.CAExpiry.Equal(b.CAExpiry)
}

// ClusterKey returns the name under which c's cluster is unlocked.
func ClusterKey(c merge.Context) string {
	if c.Subcluster == "" {
		return ServerKey(c)
	}
	return ServerKey(c) + "#" + c.Subcluster
}

// ServerIn returns the [ServerKey] within a [ClusterKey].
func ServerIn(clusterKey string) string {
	server, _, _ := strings.Cut(clusterKey, "#")
	return server
}

func idKey(c merge.Context) string { return c.Provider + " " + c.ID }

// ServerKey is [ClusterKey] for all the clusters behind c's server.
func ServerKey(c merge.Context) string {
	server := kubeconfig.ServerKey(c.Server)
	if kubeconfig.IsPrivateServer(c.Server) && !c.CAExpiry.IsZero() {
		return fmt.Sprint(server, " ", c.CAExpiry.Unix())
	}
	return server
}

// addresses returns texts of which two contexts of one cluster share at least one.
func addresses(c merge.Context) []string {
	server := kubeconfig.ServerKey(c.Server)
	if c.ID == "" {
		return []string{server}
	}
	return []string{server, idKey(c)}
}
