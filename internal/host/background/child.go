package background

import (
	"errors"
	"os/exec"
)

// RunChild runs a program that must not outlive this process, even if that is killed.
// cmd must have been through [process.Isolate].
func RunChild(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	untie, err := tie(cmd.Process.Pid)
	if err != nil {
		_ = cmd.Cancel() // it may have ended by itself, which is a likely cause
		return errors.Join(cmd.Wait(), err)
	}
	defer untie()
	return cmd.Wait()
}
