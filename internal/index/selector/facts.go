package selector

import (
	"cmp"
	"slices"
	"strings"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// Stale reports whether the last sync found that c's source no longer offers it.
func Stale(c *merge.Context) bool { return c.Facts["stale"] == "true" }

// Account returns the name of c's account where that is known, else its number.
func Account(c *merge.Context) string { return cmp.Or(c.Facts["accountName"], c.Facts["account"]) }

// Role returns the name of c's role, without the rest of an ARN.
func Role(c *merge.Context) string {
	role := c.Facts["role"]
	return role[strings.LastIndexByte(role, '/')+1:]
}

// SharingClusters returns each set of two or more contexts that lead to one server.
func SharingClusters(contexts []merge.Context) [][]merge.Context {
	var sets [][]merge.Context
	places := map[string]int{}
	for _, c := range contexts {
		server := kubeconfig.ServerKey(c.Server)
		at, known := places[server]
		if !known || server == "" {
			at = len(sets)
			places[server] = at
			sets = append(sets, nil)
		}
		sets[at] = append(sets[at], c)
	}
	return slices.DeleteFunc(sets, func(set []merge.Context) bool { return len(set) < 2 })
}
