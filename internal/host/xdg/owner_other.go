//go:build !unix

package xdg

// GiveBack has nothing to do where a new file takes its rights from its folder.
func GiveBack(...string) {}
