//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// hasPrograms says which program a section lacks, if any.
func hasPrograms(section string, programs ...string) bool {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			fmt.Printf("\nThe %s section is left out, since %s is missing.\n", section, program)
			return false
		}
	}
	return true
}

// A clusterHost is as much of a test as testcluster needs.
type clusterHost struct {
	testing.TB
	folder   string
	cleanUps []func()
}

func (*clusterHost) Helper()                           {}
func (*clusterHost) Failed() bool                      { return false }
func (*clusterHost) Fatal(args ...any)                 { must(fmt.Errorf("%v", args)) }
func (*clusterHost) Fatalf(format string, args ...any) { must(fmt.Errorf(format, args...)) }
func (h *clusterHost) Cleanup(f func())                { h.cleanUps = append(h.cleanUps, f) }

func (h *clusterHost) TempDir() string {
	folder, err := os.MkdirTemp(h.folder, "cluster")
	must(err)
	return folder
}

func (h *clusterHost) cleanUp() {
	for i := len(h.cleanUps) - 1; i >= 0; i-- {
		h.cleanUps[i]()
	}
}
