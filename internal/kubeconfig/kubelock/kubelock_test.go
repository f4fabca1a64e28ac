package kubelock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/text/hint"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inBubble gives a test a kubeconfig's path, and a clock that needs no waiting for.
func inBubble(t *testing.T, test func(t *testing.T, path string)) {
	synctest.Test(t, func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "config")) })
}

func take(t *testing.T, path string) *Lock {
	t.Helper()
	l, err := Take(t.Context(), path)
	must(t, err)
	return l
}

// lockAsKubectl dates the lock by the test's clock.
func lockAsKubectl(t *testing.T, path string, age time.Duration) {
	t.Helper()
	must(t, os.WriteFile(path+".lock", nil, 0o600))
	must(t, os.Chtimes(path+".lock", time.Time{}, time.Now().Add(-age)))
}

func wantFiles(t *testing.T, path string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != want {
		t.Errorf("the folder holds %v, %v, want %d files", entries, err, want)
	}
}

func TestOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	var (
		holders atomic.Int32
		running sync.WaitGroup
	)
	for range 8 {
		running.Go(func() {
			for range 25 {
				l, err := Take(t.Context(), path)
				if err != nil {
					t.Error(err)
					return
				}
				if holders.Add(1) != 1 || !Marked(path+".lock") {
					t.Error("the lock has two holders, or no mark")
				}
				holders.Add(-1)
				l.Release()
			}
		})
	}
	running.Wait()
	wantFiles(t, path, 0)
}

func TestAnotherToolsLockIsNamedAndNeverCleared(t *testing.T) {
	inBubble(t, func(t *testing.T, path string) {
		lockAsKubectl(t, path, time.Hour)
		_, err := Take(t.Context(), path)
		if err == nil || !strings.Contains(err.Error(), "config.lock is held by another program, and is 1h0m10s old") || !strings.Contains(hint.Of(err), "kcm doctor --fix") {
			t.Errorf("got %v", err)
		}
		wantFiles(t, path, 1)
	})
}

func TestWaitingGoesOnWhileTheLockChangesHands(t *testing.T) {
	inBubble(t, func(t *testing.T, path string) {
		lockAsKubectl(t, path, 0)
		go func() {
			for range 4 {
				time.Sleep(Patience / 2)
				_ = os.Chtimes(path+".lock", time.Time{}, time.Now())
			}
			_ = os.Remove(path + ".lock")
		}()
		take(t, path).Release()
		wantFiles(t, path, 0)
	})
}

func TestARunningKcmKeepsItsLock(t *testing.T) {
	inBubble(t, func(t *testing.T, path string) {
		defer take(t, path).Release()
		if _, err := Take(t.Context(), path); err == nil || !strings.Contains(err.Error(), "another kcm") {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := Take(ctx, path); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		if l, found := Find(path); found || !Marked(path+".lock") {
			t.Errorf("the lock went, or was taken for the leftover %+v", l)
		}
	})
}

func TestClearSparesALockThatChangesHands(t *testing.T) {
	inBubble(t, func(t *testing.T, path string) {
		lockAsKubectl(t, path, 0)
		l, _ := Find(path)
		time.AfterFunc(Patience/2, func() { _ = os.Chtimes(path+".lock", time.Time{}, time.Now()) })
		if cleared, err := l.Clear(t.Context()); cleared || err != nil {
			t.Errorf("got %t, %v", cleared, err)
		}
		wantFiles(t, path, 1)

		l, _ = Find(path)
		if cleared, err := l.Clear(t.Context()); !cleared || err != nil {
			t.Errorf("a lock that stayed: got %t, %v", cleared, err)
		}
		wantFiles(t, path, 0)
	})
}

func TestAKilledHolderBlocksNobody(t *testing.T) {
	const variable = "KUBECONFIG_TO_HOLD"
	if path := os.Getenv(variable); path != "" {
		defer take(t, path).Release()
		fmt.Println("held")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	path := filepath.Join(t.TempDir(), "config")
	holder := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), variable+"="+path, "TMPDIR="+t.TempDir())
	_, err := holder.StdinPipe()
	must(t, err)
	output, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	_, err = output.Read(make([]byte, 1))
	held := err == nil && Marked(path+".lock")
	must(t, holder.Process.Kill())
	if holder.Wait() == nil || !held {
		t.Fatal("the holder had no lock, or ended by itself")
	}
	take(t, path).Release()
	wantFiles(t, path, 0)
}
