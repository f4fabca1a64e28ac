package process

import (
	"os"

	"golang.org/x/sys/windows"
)

// CanAsk reports whether this process may read an answer from a terminal. A background
// process may not: its console has no window, so nobody can type there.
func CanAsk(*os.File) bool {
	window, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleWindow").Call()
	return window != 0
}

// DropTypedKeys discards what has been typed on a console and not yet read.
func DropTypedKeys(tty int) error { return windows.FlushConsoleInputBuffer(windows.Handle(tty)) }
