//go:build !linux && !darwin && !windows

package process

import "os"

// CanAsk reports whether this process may read an answer from a terminal.
func CanAsk(*os.File) bool { return true }

// DropTypedKeys does nothing on this system.
func DropTypedKeys(int) error { return nil }
