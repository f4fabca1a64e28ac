//go:build unix

package process

import (
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stopFamily ends a program and the processes that inherited its mark. It asks first,
// and kills those that are left after a moment.
func stopFamily(program *os.Process, mark string) {
	signal := func(sig syscall.Signal) (left bool) {
		left = program.Signal(sig) == nil
		for _, pid := range marked(mark) {
			if pid != program.Pid && syscall.Kill(pid, sig) == nil {
				left = true
			}
		}
		return left
	}
	// Signal 0 only asks who is left. SIGKILL is repeated for children born meanwhile.
	for _, stage := range [][2]syscall.Signal{{syscall.SIGTERM, 0}, {syscall.SIGKILL, syscall.SIGKILL}} {
		deadline := time.Now().Add(grace)
		for left := signal(stage[0]); left && time.Now().Before(deadline); left = signal(stage[1]) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// marked returns the processes of this session whose environment holds mark. An agent
// or a browser that has left the session is meant to stay.
func marked(mark string) []int {
	own, _ := unix.Getsid(0)
	pids := slices.DeleteFunc(allProcesses(), func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err != nil || session != own
	})
	variables := environments(pids)
	return slices.DeleteFunc(pids, func(pid int) bool { return !slices.Contains(variables[pid], mark) })
}
