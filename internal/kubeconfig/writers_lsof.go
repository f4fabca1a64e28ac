package kubeconfig

import (
	"bytes"
	"context"
	"os/exec"
	"time"
)

// lsofFindsWriter asks lsof, which macOS always has. It sees only this user's processes.
func lsofFindsWriter(path string) bool {
	program, err := exec.LookPath("lsof")
	if err != nil {
		program = "/usr/sbin/lsof"
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// lsof exits 1 when nobody has the file open. "-F a" prints each opener's access mode.
	out, _ := exec.CommandContext(ctx, program, "-w", "-n", "-P", "-F", "a", "--", path).Output()
	return bytes.Contains(out, []byte("\naw\n")) || bytes.Contains(out, []byte("\nau\n"))
}
