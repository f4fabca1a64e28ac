package disk

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestAChangeWaitsForAReader(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"Remove":           Remove,
		"RemoveAll":        func(path string) error { return RemoveAll(filepath.Dir(path)) },
		"Rename":           func(path string) error { return Rename(path, path+"2") },
		"Replace":          func(path string) error { return Replace(path, []byte("new")) },
		"ReplaceUnflushed": func(path string) error { return ReplaceUnflushed(path, []byte("new")) },
		"ReplaceQuickly":   func(path string) error { return ReplaceQuickly(path, []byte("new")) },
	} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			if err := Replace(path, []byte("old")); err != nil {
				t.Fatal(err)
			}
			reader, err := Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			time.AfterFunc(patience/2, func() { _ = reader.Close() })
			err = change(path)
			left, _ := os.ReadDir(filepath.Dir(path))
			if content, _ := os.ReadFile(path); err != nil || string(content) == "old" || len(left) > 1 {
				t.Errorf("%s gave %v, and left %q among %v", name, err, content, left)
			}
		})
	}
}

func TestAFileThatStaysInUseIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy, began := errors.New("in use"), time.Now()
		err := retry(func() error { return busy }, func(err error) bool { return errors.Is(err, busy) })
		if waited := time.Since(began); !errors.Is(err, busy) || waited < patience || waited > 2*patience {
			t.Errorf("got %v after %s", err, waited)
		}
	})
}

func TestReplaceKeepsTheMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(Replace(path, nil), os.Chmod(path, 0o640), Replace(path, nil)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("got %v, %v", info, err)
	}
}
