//go:build unix

package testterm

import (
	"os/exec"
	"syscall"
)

func control(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
}
