package background

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
)

// Job returns a command that runs this program in the background, in this folder, for
// a piece of work that ends by itself. It has no terminal, and none of its caller's
// open files.
func Job(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	if runtime.GOOS != "windows" {
		// A nil file closes that descriptor. Go would pass on those that a shell or make opened.
		cmd.ExtraFiles = make([]*os.File, 64)
	}
	process.Detach(cmd)
	return cmd, nil
}

// Server is [Job] for a process that may stay for hours. It keeps neither this folder
// nor kcm's own file in use.
func Server(args ...string) (*exec.Cmd, error) {
	cmd, err := Job(args...)
	if err != nil {
		return nil, err
	}
	cmd.Dir = filepath.VolumeName(cmd.Path) + string(filepath.Separator)
	if runtime.GOOS == "windows" {
		// Windows lets nobody replace or delete a running program, so an upgrade would fail.
		if cmd.Path, err = spareCopy(cmd.Path); err != nil {
			return nil, fmt.Errorf("cannot copy kcm for a background process: %w", err)
		}
	}
	return cmd, nil
}

// spareCopy returns a copy of this program. It deletes those of other builds, unless they are running.
func spareCopy(self string) (string, error) {
	dir := filepath.Join(xdg.Cache(), "programs")
	path := filepath.Join(dir, "kcm-"+Build()+".exe")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	others, _ := os.ReadDir(dir) // there may be no folder yet
	for _, other := range others {
		if filepath.Ext(other.Name()) == ".exe" && other.Name() != filepath.Base(path) {
			_ = os.Remove(filepath.Join(dir, other.Name()))
		}
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	err = xdg.Save(path, program)
	if _, missing := os.Stat(path); missing == nil {
		return path, nil // another kcm may have made it first, and started it
	}
	return "", err
}

// Build is the same for every link to this program and every copy of it, and differs
// after an upgrade. It is empty if the program cannot be read.
var Build = sync.OnceValue(func() string {
	self, _ := os.Executable() // without a path, the file is not found
	return buildOf(self)
})

func buildOf(program string) string {
	// On every system, Go's linker puts a digest of the whole program within this many bytes of its start.
	const head = 32 << 10
	f, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return ""
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.LimitReader(f, head)); err != nil {
		return ""
	}
	return fmt.Sprintf("%x-%d", sum.Sum(nil)[:8], info.Size())
}
