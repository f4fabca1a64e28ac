//go:build linux || darwin

package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// CanAsk reports whether this process may read an answer from a terminal. A
// background job may not, nor may the child of a full-screen program such as k9s.
func CanAsk(tty *os.File) bool {
	conn, err := tty.SyscallConn() // Unlike Fd, this lets Close end a read.
	if err != nil {
		return false
	}
	can := false
	_ = conn.Control(func(fd uintptr) {
		foreground, err := unix.IoctlGetInt(int(fd), unix.TIOCGPGRP)
		if err != nil || foreground != syscall.Getpgrp() {
			return
		}
		mode, err := unix.IoctlGetTermios(int(fd), readTermios)
		can = err == nil && mode.Lflag&unix.ICANON != 0
	})
	return can
}
