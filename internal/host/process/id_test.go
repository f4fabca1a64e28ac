package process

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "wait-for-input") {
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

// child returns a command that runs once it is started, until stop is called.
func child(t *testing.T, prepare func(*exec.Cmd)) (cmd *exec.Cmd, stop func()) {
	t.Helper()
	program, _ := os.Executable()
	cmd = exec.Command(program, "wait-for-input")
	prepare(cmd)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() { _ = input.Close() }
	t.Cleanup(func() { stop(); _ = cmd.Wait() })
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return cmd, stop
}

func TestAProcessIsDescribedUntilItEnds(t *testing.T) {
	cmd, stop := child(t, Detach)
	pid := cmd.Process.Pid
	info, ok := Describe(pid)
	if !ok || info.ID != IDOf(pid) || info.Started == 0 || info.Host != Self().Host || info.Parent != os.Getpid() ||
		!strings.HasPrefix(info.Name, "process.test") || info.Terminal != "" {
		t.Fatalf("got %+v, %v", info, ok)
	}
	if runtime.GOOS != "windows" && (info.Group != pid || !slices.Equal(info.Args, cmd.Args)) {
		t.Errorf("got %+v", info)
	}
	var stored ID
	if data, _ := json.Marshal(info.ID); json.Unmarshal(data, &stored) != nil || stored != info.ID {
		t.Errorf("%+v came back as %+v", info.ID, stored)
	}
	if stored.Gone() || (ID{PID: pid}).Gone() {
		t.Error("a running process is gone")
	}
	if earlier := (ID{stored.Host, pid, stored.Started - 1}); !earlier.Gone() {
		t.Error("an earlier process of that number is not gone")
	}
	stop()
	for !stored.Gone() { // Nobody has collected its status yet.
		time.Sleep(time.Millisecond)
	}
	_ = cmd.Wait()
	if _, ok := Describe(pid); ok || !stored.Gone() || !(ID{PID: pid}).Gone() || !(ID{}).Gone() {
		t.Error("an ended process is not gone")
	}
}

func TestANumberCountsOnlyOnItsOwnHost(t *testing.T) {
	original := thisHost
	defer func() { thisHost = original }()
	const unused = 1<<30 - 4
	for _, c := range []struct {
		name, here, there string
		pid               int
		gone              bool
	}{
		{"this host", "m/b/1", "m/b/1", unused, true},
		{"renamed", "m/b/1", "old/b/1", unused, true},
		{"a container", "m/b/1", "m/b/2", unused, false},
		{"another machine", "m/b/1", "other/c/1", unused, false},
		{"an earlier boot", "m/b/1", "m/a/1", os.Getpid(), true},
		{"machines without an ID", "/b/", "/a/", unused, false},
		{"this machine, by name", "m//", "m//", unused, true},
		{"another machine, by name", "m//", "other//", unused, false},
	} {
		thisHost = func() host { return parseHost(c.here) }
		if got := (ID{Host: c.there, PID: c.pid}).Gone(); got != c.gone {
			t.Errorf("%s: gone is %v", c.name, got)
		}
	}
}

func TestThePathsOfARunningProcessAreFound(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not show the variables of another process")
	}
	first, second := filepath.Join(t.TempDir(), "a b"), filepath.Join(t.TempDir(), "c")
	cmd, stop := child(t, func(cmd *exec.Cmd) { cmd.Env = []string{"A=1", "LISTED=" + first + ":" + second, "Z=1"} })
	if paths, canTell := PathsInVariable("LISTED"); !canTell || !paths[first] || !paths[second] {
		t.Errorf("got %v, %v", paths, canTell)
	}
	stop()
	_ = cmd.Wait()
	if paths, _ := PathsInVariable("LISTED"); paths[first] {
		t.Error("an ended process still counts")
	}
}

func BenchmarkGone(b *testing.B) {
	for b.Loop() {
		_ = ID{Host: readHost().String(), PID: os.Getpid()}.Gone()
	}
}
