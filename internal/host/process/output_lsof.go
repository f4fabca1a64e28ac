//go:build !linux || portable

package process

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// SharesOutput reports whether a process is known to have the same pipe or socket for its
// standard output as this one.
func SharesOutput(pid int) bool {
	// Each process gets a line "pPID" and then the fields. A pipe is known by its device
	// field on macOS, and by its inode on Linux. -b keeps lsof off the disks.
	out, _ := Lsof(2*time.Second, "-b", "-a", "-p", fmt.Sprintf("%d,%d", os.Getpid(), pid), "-d", "1", "-F", "tdDin")
	first, second, both := strings.Cut(out, "\np")
	_, first, _ = strings.Cut(first+"\n", "\n")
	_, second, _ = strings.Cut(second, "\n")
	return both && first == second && (strings.Contains(first, "\nd") || strings.Contains(first, "\ni"))
}
