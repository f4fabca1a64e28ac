package process

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// stopFamily ends a program and its children, unless it has ended already.
func stopFamily(program *os.Process, _ string) {
	// The number of a process that has been waited for may belong to another by now.
	if err := program.Signal(syscall.Signal(0)); !errors.Is(err, syscall.EWINDOWS) {
		return
	}
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(program.Pid)).Run()
	_ = program.Kill()
}

// inForeground is true, because a console has no background.
func inForeground() bool { return true }
