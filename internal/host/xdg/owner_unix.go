//go:build unix

package xdg

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// GiveBack is for root at work in another user's home, as under "sudo -E". It gives that
// user whatever root owns at, under and above the paths, so that they can go on writing
// there. It changes nothing outside the home, and follows no link out of it.
func GiveBack(paths ...string) {
	if os.Geteuid() != 0 {
		return
	}
	home, err := os.OpenRoot(Home())
	if err != nil {
		return
	}
	defer home.Close()
	user := statIn(home, ".")
	if user == nil || user.Uid == 0 {
		return
	}
	give := func(name string, isFolder bool) {
		// A file with a second name may be one of the system's.
		if stat := statIn(home, name); stat != nil && stat.Uid == 0 && (isFolder || stat.Nlink == 1) {
			_ = home.Lchown(name, int(user.Uid), int(user.Gid)) // the user's next write says what is left
		}
	}
	for _, path := range paths {
		name, err := filepath.Rel(Home(), path)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		_ = fs.WalkDir(home.FS(), name, func(name string, entry fs.DirEntry, err error) error {
			if err == nil {
				give(name, entry.IsDir())
			}
			return nil
		})
		for name = filepath.Dir(name); name != "."; name = filepath.Dir(name) {
			give(name, true)
		}
	}
}

func statIn(root *os.Root, name string) *syscall.Stat_t {
	info, err := root.Lstat(name)
	if err != nil {
		return nil
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat
}
