//go:build unix

package main

import (
	"fmt"
	"os/exec"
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
