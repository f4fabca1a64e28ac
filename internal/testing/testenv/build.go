package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// These are read before any test changes them: the build needs the real Go cache.
var (
	realEnviron = os.Environ()
	realDir, _  = os.Getwd()
	prebuilt    = os.Getenv("KCM_TEST_BINARY")
	goTool, _   = exec.LookPath("go")
)

// buildTag is given to the build of the program under test.
var buildTag string

// Kcm returns the path of the program under test: $KCM_TEST_BINARY, or else
// ./cmd/kcm, built once in each process. It is "kcm" on the $PATH of every
// environment from [New].
func Kcm(t testing.TB) string {
	t.Helper()
	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// InstallKcm is [Kcm] for an environment from [Start].
func (e *Env) InstallKcm() (string, error) {
	path, err := built()
	if err != nil {
		return "", err
	}
	return path, e.offer(path)
}

// Root returns the module's folder.
func Root() string {
	for dir := realDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return realDir
}

func program() string {
	if runtime.GOOS == "windows" {
		return "kcm.exe"
	}
	return "kcm"
}

// binary returns where the program is or will be. It is inside the module, so
// that test processes share one link step and leave nothing behind elsewhere.
func binary() string {
	switch {
	case prebuilt == "":
		return filepath.Join(Root(), "bin", "test", buildTag, program())
	case filepath.IsAbs(prebuilt):
		return prebuilt
	}
	return filepath.Join(Root(), prebuilt)
}

// offer makes path the environment's "kcm", leaving Bin first on $PATH.
func (e *Env) offer(path string) error {
	if filepath.Base(path) != program() {
		return os.Symlink(path, filepath.Join(e.Bin, program()))
	}
	e.Set("PATH", strings.Replace(e.Getenv("PATH"), e.Bin, e.Bin+string(os.PathListSeparator)+filepath.Dir(path), 1))
	return nil
}

var built = sync.OnceValues(func() (string, error) {
	path := binary()
	if prebuilt != "" {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("KCM_TEST_BINARY: %w", err)
		}
		return path, nil
	}
	return path, errors.Join(watchSources(), build(path))
})

func build(path string) error {
	staging := filepath.Join(filepath.Dir(path), "staging")
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(staging, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	fresh := filepath.Join(staging, program())
	cmd := exec.Command(goTool, "build", "-tags="+buildTag, "-o", fresh, "./cmd/kcm")
	cmd.Dir, cmd.Env = Root(), append(realEnviron[:len(realEnviron):len(realEnviron)], "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build ./cmd/kcm: %w\n%s", err, out)
	}
	// Another test process may be running path, so it is replaced in one step.
	link := filepath.Join(staging, "link")
	_ = os.Remove(link)
	if err := os.Link(fresh, link); err != nil {
		return err
	}
	return os.Rename(link, path)
}

// watchSources opens every source folder. go test then counts them as inputs,
// and does not serve a cached result after the program has changed.
func watchSources() error {
	root := Root()
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err == nil && d.IsDir() && path != root && (d.Name()[0] == '.' || d.Name() == "bin" || d.Name() == "dist"):
			return fs.SkipDir
		}
		return err
	})
}
