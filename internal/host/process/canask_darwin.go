package process

import "golang.org/x/sys/unix"

const readTermios = unix.TIOCGETA

// DropTypedKeys discards what has been typed on a terminal and not yet read.
func DropTypedKeys(tty int) error { return unix.IoctlSetPointerInt(tty, unix.TIOCFLUSH, unix.TCIFLUSH) }
