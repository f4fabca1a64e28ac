package testcluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
)

// A Host is as much of a test as [Start] needs, for a program that is no test.
type Host struct {
	testing.TB
	// Folder gets the cluster's files.
	Folder string
	// Abort is given what would end a test, and must not return.
	Abort func(error)

	cleanUps []func()
}

// Helper does nothing.
func (*Host) Helper() {}

// Failed is false, since a failure does not return.
func (*Host) Failed() bool { return false }

// Fatal calls Abort.
func (h *Host) Fatal(args ...any) { h.Abort(errors.New(fmt.Sprint(args...))) }

// Fatalf calls Abort.
func (h *Host) Fatalf(format string, args ...any) { h.Abort(fmt.Errorf(format, args...)) }

// Skipf calls Abort, since a program cannot be skipped.
func (h *Host) Skipf(format string, args ...any) { h.Fatalf(format, args...) }

// Cleanup keeps f for [Host.Close].
func (h *Host) Cleanup(f func()) { h.cleanUps = append(h.cleanUps, f) }

// TempDir makes a new folder in Folder.
func (h *Host) TempDir() string {
	folder, err := os.MkdirTemp(h.Folder, "cluster")
	if err != nil {
		h.Abort(err)
	}
	return folder
}

// Close stops what was started.
func (h *Host) Close() {
	for _, cleanUp := range slices.Backward(h.cleanUps) {
		cleanUp()
	}
}
