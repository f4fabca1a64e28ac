//go:build unix

package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// InBackground reports whether this process has a terminal whose keyboard belongs to
// another job, as after "&" or under timeout(1). If any process of a background job
// reads that terminal or sets its modes, the terminal stops the whole job.
func InBackground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	foreground, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground != syscall.Getpgrp()
}
