package selector

import (
	"cmp"
	"strings"

	"kcm/merge"
)

// Stale reports whether the last sync found that c's source no longer lists its account.
func Stale(c *merge.Context) bool { return c.Facts["stale"] == "true" }

// Account returns the name of c's account where that is known, else its number.
func Account(c *merge.Context) string { return cmp.Or(c.Facts["accountName"], c.Facts["account"]) }

// Role returns the name of c's role, without the rest of an ARN.
func Role(c *merge.Context) string {
	role := c.Facts["role"]
	return role[strings.LastIndexByte(role, '/')+1:]
}
