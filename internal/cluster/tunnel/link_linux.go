package tunnel

import (
	"os/exec"
	"syscall"
)

// endWithParent leaves no forwarder behind a tunnel that was killed. cmd must be isolated.
func endWithParent(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL }
