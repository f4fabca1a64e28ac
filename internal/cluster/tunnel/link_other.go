//go:build !linux

package tunnel

import "os/exec"

// endWithParent does nothing: only Linux ends a child with its killed parent.
func endWithParent(*exec.Cmd) {}
