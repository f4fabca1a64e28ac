package program

import (
	"os"
	"os/exec"
	"syscall"
)

const createNoWindow = 0x08000000

// detach keeps cmd off this console.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: createNoWindow} }

func stop(p *os.Process) error { return p.Kill() }
