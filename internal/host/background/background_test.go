package background

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
)

const asServer = "as-server"

// TestMain lets the test program stand in for a background process.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != asServer {
		os.Exit(m.Run())
	}
	if err := serve(os.Args[2], Slot(os.Args[3])); err != nil {
		fmt.Println(err)
	}
}

func serve(manner string, slot Slot) error {
	if manner == "with a child" {
		cmd := exec.CommandContext(context.Background(), os.Args[0], asServer, "hanging", string(slot))
		process.Isolate(cmd)
		if err := cmd.Start(); err != nil {
			return err
		}
		untie, err := tie(cmd.Process.Pid)
		if err != nil {
			return err
		}
		defer untie()
		for !slot.Wanted() {
			time.Sleep(5 * time.Millisecond)
		}
		fmt.Println("ready")
		return cmd.Wait()
	}
	release, err := slot.Claim(context.Background(), time.Minute)
	if err != nil {
		return err
	}
	defer release()
	if err := xdg.SaveCache(slot.RecordPath(), nil); err != nil {
		return err
	}
	fmt.Println("ready")
	for limit := time.Now().Add(time.Minute); (manner == "hanging" || slot.Wanted()) && time.Now().Before(limit); {
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

func start(t *testing.T, manner string) (Slot, *exec.Cmd) {
	t.Helper()
	testenv.New(t).Apply(t)
	slot := Slot(filepath.Join(t.TempDir(), "1"))
	cmd, err := Server(asServer, manner, string(slot))
	check.Must(t, err)
	output, err := cmd.StdoutPipe()
	check.Must(t, err)
	check.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" || !slot.Running() {
		t.Fatalf("it said %q, and is running: %v", line, slot.Running())
	}
	return slot, cmd
}

func TestRetireLetsAProcessLeaveByItself(t *testing.T) {
	slot, cmd := start(t, "polite")
	check.Must(t, slot.Retire(t.Context(), time.Minute))
	if err := cmd.Wait(); err != nil || slot.Running() {
		t.Errorf("it ended with %v, and is running: %v", err, slot.Running())
	}
}

func TestRetireKillsAProcessThatHangs(t *testing.T) {
	slot, cmd := start(t, "hanging")
	check.Must(t, slot.Retire(t.Context(), 0))
	if cmd.Wait() == nil || slot.Running() {
		t.Error("it was not killed")
	}
}

func TestRetireTrustsNoNumberFromAnotherHost(t *testing.T) {
	slot, cmd := start(t, "hanging")
	elsewhere := process.IDOf(cmd.Process.Pid)
	elsewhere.Host += "-other"
	check.Must(t, ownerFormat.Save(slot.OwnerPath(), owner{elsewhere}))
	if err := slot.Retire(t.Context(), 0); err == nil || !slot.Running() {
		t.Errorf("got %v, and it is running: %v", err, slot.Running())
	}
}

func TestAChildEndsWithItsKilledParent(t *testing.T) {
	slot, parent := start(t, "with a child")
	check.Must(t, parent.Process.Kill())
	release, err := slot.Claim(t.Context(), 30*time.Second)
	if err != nil {
		t.Fatal("the child stayed: ", err)
	}
	release()
}

func TestATouchPutsOffIdleness(t *testing.T) {
	slot, longAgo := Slot(filepath.Join(t.TempDir(), "1")), time.Now().Add(-2*time.Hour)
	check.Must(t, os.WriteFile(slot.lockPath(), nil, 0o600))
	check.Must(t, os.Chtimes(slot.lockPath(), longAgo, longAgo))
	if !slot.Idle(longAgo, time.Hour) || slot.Idle(time.Now(), time.Hour) {
		t.Error("the last use does not decide")
	}
	if !slot.Touch() || slot.Idle(longAgo, time.Hour) {
		t.Error("it is idle after a touch")
	}
}

func TestTheBuildFollowsContentAndNotPathOrTime(t *testing.T) {
	self, err := os.Executable()
	check.Must(t, err)
	program, err := os.ReadFile(self)
	check.Must(t, err)
	other := filepath.Join(t.TempDir(), "copy")
	check.Must(t, os.WriteFile(other, program, 0o600))
	if got := buildOf(other); got != Build() || got == "" {
		t.Errorf("a copy is %q, and the original %q", got, Build())
	}
	program[1000]++
	check.Must(t, os.WriteFile(other, program, 0o600))
	if buildOf(other) == Build() {
		t.Error("another program of the same size counts as this one")
	}
}
