package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// Self returns the command by which kubectl should run kcm, chosen if possible to
// outlast an upgrade. An absolute path also works for programs that
// start without the shell's PATH, but only a link or a shim stays put: package
// managers keep the real file in a folder named after its version.
func Self() string {
	self, err := os.Executable()
	if err != nil {
		return "kcm"
	}
	onPath := lookUp("kcm")
	switch called := lookUp(os.Args[0]); {
	case onPath != "" && isTemporary(onPath) && sameFile(onPath, self):
		return "kcm"
	case onPath != "" && !isTemporary(onPath) && (sameFile(onPath, self) || isTemporary(self) && isShim(onPath)):
		return onPath
	case called != "" && sameFile(called, self):
		return called
	}
	return self
}

// Lasting returns the full path of a program on PATH, or its name if there is none that outlasts an upgrade.
func Lasting(name string) string {
	if path := lookUp(name); path != "" && !isTemporary(path) {
		return path
	}
	return name
}

// isTemporary reports whether a path lies in a folder that an upgrade or "go run" removes.
func isTemporary(path string) bool {
	const version = `[/\\][^/\\]*\d+\.\d+\.\d+[^/\\]*[/\\]`
	return regexp.MustCompile(version + `|^/nix/store/|^/snap/[^/]+/\d+/|[/\\]go-build\d*[/\\]`).MatchString(path)
}

// isShim tells a version manager's stub from another program called kcm, such as
// Heimdal's credential cache.
func isShim(path string) bool { return filepath.Base(filepath.Dir(path)) == "shims" }

func lookUp(name string) string {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return ""
	}
	return path
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// LinkedAs reports whether the command of this name on PATH is kcm itself.
func LinkedAs(name string) bool {
	self, err := os.Executable()
	return err == nil && sameFile(lookUp(name), self)
}
