//go:build unix

package program

import (
	"os"
	"os/exec"
	"syscall"
)

// detach gives cmd a session of its own, which has no terminal and can be
// stopped as a whole.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func stop(p *os.Process) error {
	if syscall.Kill(-p.Pid, syscall.SIGKILL) != nil {
		return p.Kill()
	}
	return nil
}
