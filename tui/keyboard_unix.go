//go:build unix

package tui

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// waiting reports whether f can be read without blocking. It uses select,
// because poll does not work on /dev/tty in macOS.
func waiting(f *os.File) bool {
	const setSize = 1024
	for fd := int(f.Fd()); fd >= 0 && fd < setSize; {
		var set unix.FdSet
		set.Set(fd)
		if n, err := unix.Select(fd+1, &set, nil, nil, &unix.Timeval{}); !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
	return false
}
