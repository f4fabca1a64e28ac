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
		can = err == nil && foreground == syscall.Getpgrp() && ReadsLines(int(fd))
	})
	return can
}

// ReadsLines reports whether a terminal is in line mode. It is not at a shell's prompt, or under a full-screen program.
func ReadsLines(tty int) bool {
	mode, err := unix.IoctlGetTermios(tty, readTermios)
	return err == nil && mode.Lflag&unix.ICANON != 0
}
