package gate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/background"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
)

// TestMain lets the test program be the gate that [Start] starts, or one that hangs.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != ready.Command {
		os.Exit(m.Run())
	}
	port, _ := strconv.Atoi(os.Args[3])
	if os.Args[2] == "serve" {
		_ = Serve(context.Background(), port, os.Stdout) // it reports the error
	} else if d, err := listen(context.Background(), port); err == nil {
		fmt.Println()
		time.Sleep(time.Minute)
		d.release()
		_ = d.listener.Close()
	}
}

func identityWithoutAGate(t *testing.T) *Identity {
	t.Helper()
	testenv.New(t).Apply(t)
	id, err := LoadIdentity(t.Context())
	check.Must(t, err)
	t.Cleanup(func() { check.Must(t, ready.Slot(id.Port).Retire(context.Background(), 0)) })
	return id
}

func wantState(t *testing.T, want State) {
	t.Helper()
	if got := CurrentState(t.Context()); got != want {
		t.Fatalf("the gate is %s, want %s", got, want)
	}
}

func TestStartLeavesARunningGateAlone(t *testing.T) {
	id := identityWithoutAGate(t)
	wantState(t, Stopped)
	var records [2]ready.Record
	for i := range records {
		check.Must(t, Start(t.Context()))
		wantState(t, Running)
		records[i], _ = ready.RecordFormat.Read(ready.Slot(id.Port).RecordPath())
	}
	if records[0] != records[1] || !ready.Gate(id.Port) {
		t.Errorf("the gate went from %v to %v", records[0], records[1])
	}
}

func TestStartReplacesAGateThatHangs(t *testing.T) {
	testenv.Slow(t, "waits for a gate that hangs")
	id := identityWithoutAGate(t)
	cmd, err := background.Server(ready.Command, "hang", strconv.Itoa(id.Port))
	check.Must(t, err)
	output, err := cmd.StdoutPipe()
	check.Must(t, err)
	check.Must(t, cmd.Start())
	_, err = output.Read(make([]byte, 1))
	check.Must(t, err)

	wantState(t, Hanging)
	check.Must(t, Start(t.Context()))
	wantState(t, Running)
	if cmd.Wait() == nil {
		t.Error("the old gate was not killed")
	}
}

func TestStartMovesToAnotherPortIfItsOwnIsTaken(t *testing.T) {
	id := identityWithoutAGate(t)
	other, err := net.Listen("tcp", address(id.Port))
	check.Must(t, err)
	defer other.Close()
	err = Start(t.Context())
	if moved, _ := readIdentity(); !errors.Is(err, ErrStale) || moved.Port == id.Port {
		t.Errorf("got %v, and port %d after %d", err, moved.Port, id.Port)
	}
}
