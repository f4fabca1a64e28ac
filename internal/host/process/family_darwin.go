package process

import "golang.org/x/sys/unix"

func allProcesses() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = int(p.Proc.P_pid)
	}
	return pids
}

// environment returns bytes that include a process's variables, or none.
func environment(pid int) []byte {
	content, _ := unix.SysctlRaw("kern.procargs2", pid)
	return content
}
