//go:build portable

package testenv

// Portable tests drive a portable kcm.
func init() { buildTag = "portable" }
