package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// Daemon returns a command that runs this program in the background. It holds
// nothing of its caller's: no terminal, folder, output or other open file.
func Daemon(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Dir = filepath.VolumeName(self) + string(filepath.Separator)
	if runtime.GOOS != "windows" {
		// A nil file closes that descriptor. Go would pass on those that a shell or make opened.
		cmd.ExtraFiles = make([]*os.File, 64)
	}
	Detach(cmd)
	return cmd, nil
}

// Hold waits for a lock that the system releases if this process dies.
func Hold(ctx context.Context, path string, patience time.Duration) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Held reports whether some process has the lock. That shows that a daemon lives,
// where its process ID may have been reused.
func Held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	defer lock.Unlock()
	return err == nil && !free
}
