//go:build unix && !darwin

package process

import (
	"fmt"
	"os"
	"strconv"
)

func allProcesses() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environment returns bytes that include a process's variables, or none.
func environment(pid int) []byte {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return content
}
