package kubeconfig

import (
	"errors"
	"os"
	"time"
)

// kubectl, the AWS CLI and cp truncate a kubeconfig and then stream into it, and
// most take no lock. Until they close the file it is a fragment, which may well parse.

// ErrBeingWritten says that a program has the file open for writing.
var ErrBeingWritten = errors.New("another program has it open for writing")

// Quiet is how long a file that looks cut short must stay unchanged to count as
// whole, where the system cannot say who has it open.
const Quiet = 2 * time.Second

// A Watch holds a file that had no writer when the watch began. On Linux a program
// that opens the file for writing waits until the watch is closed, so keep it short.
type Watch struct {
	file *os.File
	// Sure is false if the system could not tell. [BeingWritten] then looks harder.
	Sure bool
}

// WatchFile starts a watch, or fails with [ErrBeingWritten]. A file that is missing,
// unreadable or not regular gives a watch that sees nothing.
func WatchFile(path string) (*Watch, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return &Watch{Sure: true}, nil
	}
	return watch(path)
}

// BeingWritten reports whether a program is still writing the file. Call it after
// reading, and then check that the file has not changed; or read under a [Watch].
//
// It takes a few system calls on Linux and Windows. Elsewhere, on a network file
// system and for another user's file, it runs lsof.
func BeingWritten(path string) bool { return beingWritten(path, false) }

// BeingWrittenByUser is [BeingWritten] for a file that only this user's programs write.
// lsof sees all of those, so a fragment that none has open is not waited for.
func BeingWrittenByUser(path string) bool { return beingWritten(path, true) }

func beingWritten(path string, trustLsof bool) bool {
	w, err := WatchFile(path)
	if err != nil {
		return true
	}
	w.Close()
	if w.Sure {
		return false
	} else if !trustLsof && freshFragment(path) {
		return true
	}
	found, answered := lsofFindsWriter(path, lsofPatience)
	return found || !answered && freshFragment(path)
}

// freshFragment reports whether the file changed a moment ago and stops in mid-line.
func freshFragment(path string) bool {
	f, info, err := Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if time.Since(info.ModTime()).Abs() > Quiet {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n' && last[0] != '}'
}
