package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/settings"
	"kcm/internal/text"
)

func (e *exam) checkPresence() {
	none := !slices.ContainsFunc(e.files, func(f *file) bool { return !f.Missing })
	for _, f := range e.files {
		at := place{f.Path, 0, Warning}
		switch {
		case !f.Missing:
		case slices.Contains(strings.Split(f.Path, string(filepath.Separator)), "~"):
			e.add(at, MissingFile, "write $HOME in its place", "the file does not exist, because kubectl does not expand ~ in KUBECONFIG")
		case none:
			e.add(at, MissingFile, howToStart()+`, or "kcm undo" if it was deleted`, "the file does not exist")
		default:
			e.add(at, MissingFile, "correct the path, or take it out of KUBECONFIG",
				"the file does not exist, and kubectl skips it in silence")
		}
	}
}

// howToStart says how to get a first kubeconfig.
func howToStart() string {
	if all, err := settings.Load(); err == nil && len(all.Sources) > 0 {
		return `run "kcm sync" to fill it from the saved sources`
	}
	return `run "kcm sync eks" or "kcm import FILE" to start one`
}

// loose returns a regular file that others have rights to, or nil.
func loose(path string) fs.FileInfo {
	info, err := os.Stat(path)
	// Windows has no such bits, and reports every file as open to all.
	if err != nil || runtime.GOOS == "windows" || !info.Mode().IsRegular() || info.Mode().Perm()&0o066 == 0 {
		return nil
	}
	return info
}

func chmodRemedy(path string) string { return fmt.Sprintf(`run "chmod go-rwx %s"`, text.Word(path)) }

func (e *exam) checkMode(f *file) {
	info := loose(f.Path)
	if info == nil {
		return
	}
	fault := "other users can read the file"
	if info.Mode().Perm()&0o022 != 0 {
		fault = "other users can change the file, and so what kubectl runs"
	}
	remedy := chmodRemedy(f.Path)
	if !owned(info) {
		remedy = "unless it is shared on purpose, have its owner " + remedy
	}
	e.add(place{f.Path, 0, Warning}, Permissions, remedy, "%s (mode %04o)", fault, info.Mode().Perm()).Fixable = owned(info)
}

// checkSecretFile offers no fix, because other programs may depend on the file.
func (e *exam) checkSecretFile(user *entry[api.AuthInfo], path string) {
	if info := loose(path); info != nil {
		e.add(user.warning(), Permissions, chmodRemedy(path),
			"other users have access to %s, a secret of %s (mode %04o)", path, user, info.Mode().Perm())
	}
}

func (e *exam) checkLocks(path string) {
	for _, name := range kubelock.Names(path) {
		l, found := kubelock.Find(name)
		at, remedy := place{path, 0, Error}, fmt.Sprintf(`run "%s"`, text.DeleteCommand(l.Path))
		switch age := l.Age().Round(time.Second); {
		case !found:
		case l.Kcm:
			e.add(at, Lock, remedy,
				"a kcm that was killed left the lock %s, which keeps kubectl from changing the file", l.Path).Fixable = true
		case l.Age() < kubelock.Patience:
			e.add(at.warning(), Lock, "if it stays, "+remedy,
				"another program took the lock %s %s ago, and may still be at work", l.Path, age).Fixable = true
		default:
			e.add(at, Lock, remedy,
				"another program left the lock %s %s ago, which keeps kubectl and kcm from changing the file", l.Path, age).Fixable = true
		}
	}
}
