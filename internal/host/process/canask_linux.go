package process

import "golang.org/x/sys/unix"

const readTermios = unix.TCGETS

// DropTypedKeys discards what has been typed on a terminal and not yet read.
func DropTypedKeys(tty int) error { return unix.IoctlSetInt(tty, unix.TCFLSH, unix.TCIFLUSH) }
