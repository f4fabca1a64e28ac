package process

import (
	"context"
	"io"
	"os/exec"
	"time"
)

// Lsof runs lsof, which macOS always has, and returns what it prints. It fails with
// [context.DeadlineExceeded] if it is given up after patience, as on a dead network disk.
func Lsof(patience time.Duration, args ...string) (string, error) {
	program, err := exec.LookPath("lsof")
	if err != nil {
		program = "/usr/sbin/lsof"
	}
	cmd := exec.CommandContext(context.Background(), program, append([]string{"-w", "-n", "-P"}, args...)...)
	Isolate(cmd)
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	printed := make(chan []byte, 1)
	go func() {
		all, _ := io.ReadAll(pipe)
		_ = cmd.Wait() // It exits 1 when it finds nothing.
		printed <- all
	}()
	select {
	case all := <-printed:
		return string(all), nil
	case <-time.After(patience):
		_ = cmd.Cancel() // One that is stuck in the kernel outlives this, so it is not waited for.
		return "", context.DeadlineExceeded
	}
}
