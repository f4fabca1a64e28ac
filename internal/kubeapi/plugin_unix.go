//go:build unix

package kubeapi

import (
	"os/exec"
	"syscall"
)

// detach gives cmd a session of its own, so that it cannot open the terminal,
// and so that stopping it stops its children too.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
