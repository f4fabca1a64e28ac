//go:build unix

package doctor

import (
	"io/fs"
	"os"
	"syscall"
)

// owned tells the user's own file from one that someone shares with them.
func owned(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
