//go:build unix

package background

import (
	"os/exec"
	"strconv"

	"kcm/internal/host/process"
)

// tie starts a shell that waits on a pipe from this process. The system closes the pipe
// when this process ends, however it ends, and the shell then kills the child's group.
func tie(child int) (untie func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", `read -r line; kill -s KILL -- "-$0"`, strconv.Itoa(child))
	process.Detach(watcher)
	if _, err := watcher.StdinPipe(); err != nil { // watcher keeps it open until Wait
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait() // it was killed
	}, nil
}
