//go:build unix

// Package writing tests what happens to a kubeconfig when whole kcm processes
// race, are killed or run out of space.
package writing

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func machine(t *testing.T) (env *testenv.Env, original string) {
	t.Helper()
	testenv.Kcm(t)
	env, original = testenv.New(t), string(kubeconfigtest.Read(t, "comments.yaml"))
	env.Write(t, env.Kubeconfig, original)
	return env, original
}

func TestFortyProcessesAtOnceAllLand(t *testing.T) {
	testenv.Slow(t, "runs kcm many times")
	env, _ := machine(t)
	var all sync.WaitGroup
	for i := range 40 {
		name := env.AWS.AddCluster(standin.Cluster{Name: fmt.Sprint("c", i)}).Name
		all.Go(func() {
			if r := env.Run("kcm", "sync", "eks", "--name", name); r.Code != 0 {
				t.Errorf("%s: %v", name, r)
			}
		})
	}
	all.Wait()
	if config := kubeconfigtest.Load(t, []byte(env.Read(t, env.Kubeconfig))); len(config.Contexts) != 42 || config.CurrentContext != "alpha" {
		t.Errorf("there are %d contexts, and %q is current", len(config.Contexts), config.CurrentContext)
	}
	if history := env.Must(t, "kcm", "history").Stdout; strings.Count(history, "kcm sync eks") != 40 {
		t.Errorf("the history is:\n%s", history)
	}
}

// awaitLock returns once the lock exists, or ended is closed.
func awaitLock(path string, ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		default:
			if _, err := os.Lstat(path + ".lock"); err == nil {
				return
			}
		}
	}
}

func TestASignalLeavesTheOldFileOrTheNew(t *testing.T) {
	testenv.Long(t, "runs kcm many times")
	env, old := machine(t)
	env.Write(t, "new.yaml", kubeconfigtest.Single("new", "https://new.invalid", "fake-new"))
	start := time.Now()
	env.Must(t, "kcm", "import", "new.yaml")
	span, changed := time.Since(start), env.Read(t, env.Kubeconfig)

	random, locksLeft := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 60 {
		env.Write(t, env.Kubeconfig, old)
		cmd, ended := env.Command("kcm", "import", "new.yaml"), make(chan struct{})
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go func() {
			_ = cmd.Wait() // the file says how it went
			close(ended)
		}()
		awaitLock(env.Kubeconfig, ended)
		time.Sleep(time.Duration(random.Float64() * random.Float64() * float64(span)))
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM}[round%3]
		_ = cmd.Process.Signal(signal) // it may have finished
		<-ended

		if got := env.Read(t, env.Kubeconfig); got != old && got != changed {
			t.Fatalf("after %v the file is:\n%s", signal, got)
		}
		if _, err := os.Lstat(env.Kubeconfig + ".lock"); err == nil && signal == syscall.SIGTERM {
			t.Fatal("SIGTERM left the lock")
		} else if err == nil {
			locksLeft++
		}
		if env.Must(t, "kcm", "import", "new.yaml"); env.Read(t, env.Kubeconfig) != changed {
			t.Fatalf("after %v the next run wrote:\n%s", signal, env.Read(t, env.Kubeconfig))
		}
		if env.Must(t, "kcm", "undo"); env.Read(t, env.Kubeconfig) != old {
			t.Fatalf("after %v an undo wrote:\n%s", signal, env.Read(t, env.Kubeconfig))
		}
	}
	if locksLeft == 0 {
		t.Error("no kill came during a write, so this has shown nothing")
	}
}

// A limit on the size of files makes writes fail part way, as a full disk does.
func TestAWriteThatFailsLeavesTheFileAsItWas(t *testing.T) {
	env, old := machine(t)
	env.Write(t, "big.yaml", kubeconfigtest.Single("big", "https://big.invalid", "fake-"+strings.Repeat("x", 20_000)))
	for _, blocks := range []string{"0", "1", "8"} {
		r := env.Run("sh", "-c", "trap '' XFSZ; ulimit -f "+blocks+"; exec kcm import big.yaml")
		if r.Code != 1 || !strings.Contains(r.Stderr, "hint:") || env.Read(t, env.Kubeconfig) != old {
			t.Fatalf("with %s blocks: %v", blocks, r)
		}
		if left := env.Must(t, "ls", "-A", ".kube").Stdout; left != "config\n" {
			t.Fatalf("with %s blocks the folder holds:\n%s", blocks, left)
		}
	}
	if r := env.Run("sh", "-c", "trap '' XFSZ; ulimit -f 0; exec kcm use beta"); r.Code != 1 || env.Read(t, env.Kubeconfig) != old {
		t.Fatalf("a switch gave %v", r)
	}
	env.Must(t, "kcm", "import", "big.yaml")
}
