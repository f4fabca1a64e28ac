package tunnel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"kcm/internal/cluster/tunnel/live"
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/host/background"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
)

const (
	defaultIdle = 10 * time.Minute
	stopTimeout = 10 * time.Second
	// repeatWindow is how long a client gets a failure again without a new attempt.
	// kubectl runs a failing plugin five times before it gives up.
	repeatWindow = 2 * time.Second
)

// A Request asks for a tunnel.
type Request struct {
	route.Call
	// Env holds the entry's exec variables, where this process lacks them.
	Env []string
	// Client is the ID of the process that wants the tunnel, or zero.
	Client int
	// Ask is nil if nobody can be asked.
	Ask openssh.Asker
}

// Open returns once the tunnel carries connections. Callers share one process, and
// only the first of them asks questions. An error names the hop.
func Open(ctx context.Context, r Request) (live.Record, error) {
	if _, err := checkRoute(r.Route); err != nil {
		return live.Record{}, err
	}
	record, err := r.open(ctx)
	if err != nil {
		return live.Record{}, cannotOpen(r.Route, err)
	}
	return record, nil
}

// Connect opens the tunnel, and returns the entry's own credential as [live.Fetch] does.
func Connect(ctx context.Context, r Request) (credential live.Reply, err error) {
	// An AWS plugin renews the login that the session needs. Other plugins may call
	// the cluster, and so need the tunnel first.
	if strings.HasPrefix(r.Via, "ssm:") {
		if credential, err = live.Fetch(ctx, r.Plugin); err != nil {
			return nil, err
		}
	}
	record, err := Open(ctx, r)
	if err != nil {
		return nil, err
	}
	if credential == nil {
		credential, err = live.Fetch(ctx, r.Plugin)
	}
	return credential.For(record), err
}

func cannotOpen(r route.Route, err error) error {
	return fmt.Errorf("cannot open the tunnel via %s: %w", r.Via, err)
}

func (r Request) open(ctx context.Context) (live.Record, error) {
	began := time.Now()
	release, err := live.Slot(r.Port).TakeTurn(ctx, promptTimeout)
	if errors.Is(err, context.DeadlineExceeded) {
		return live.Record{}, hint.With(err, "see whether another terminal waits at a prompt")
	} else if err != nil {
		return live.Record{}, hint.With(err, "make the folder writable, or set XDG_STATE_HOME")
	}
	defer release()

	record, err := settled(ctx, r.Port)
	if err != nil {
		return record, err
	}
	if record, open := live.Touch(r.Route); open {
		return record, nil
	}
	repeated := r.Client != 0 && record.Client == r.Client && time.Since(record.Since) < repeatWindow
	switch {
	case record.State != live.Closed && record.Route != r.Route:
		return record, portTaken(r.Port, "the tunnel via "+record.Via+" to "+record.To)
	case record.Error != "" && (repeated || record.Since.After(began)):
		return record, failureOf(record)
	}
	// A new process has this caller's agent, keys and terminal; the old one's may be gone.
	if err := Stop(ctx, r.Port); err != nil {
		return record, err
	}
	return r.start(ctx)
}

func portTaken(port int, holder string) error {
	return hint.With(fmt.Errorf("%s has its port, %d", holder, port), `run "kcm tunnel apply", which picks another`)
}

func failureOf(r live.Record) error { return hint.With(errors.New(r.Error), "%s", r.Hint) }

// start runs a new process, and waits for its first attempt.
func (r Request) start(ctx context.Context) (live.Record, error) {
	if !isFree(r.Port) {
		return live.Record{}, portTaken(r.Port, "another program")
	}
	idle, err := idleTime()
	if err != nil {
		return live.Record{}, err
	}
	prompts, stopPrompts := openssh.ServePrompts(r.Ask)
	defer stopPrompts()
	cmd, err := r.command(order{Call: r.Call, Idle: idle, Client: r.Client, Prompts: prompts})
	if err != nil {
		return live.Record{}, err
	}
	if err := cmd.Start(); err != nil {
		return live.Record{}, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	limit := time.After(promptTimeout + stopTimeout)
	for {
		switch record, _ := live.Read(r.Port); {
		case record.State == live.Open:
			return record, nil
		case record.Error != "":
			return record, failureOf(record)
		}
		select {
		case <-time.After(pollInterval):
		case <-ended:
			return live.Record{}, hint.With(errors.New("its process was stopped, or could not start"), "try again")
		case <-limit:
			return live.Record{}, hint.With(errors.New("its process does not answer"), `run "kcm tunnel stop"`)
		case <-ctx.Done():
			// Nobody is left to answer ssh's questions.
			return live.Record{}, errors.Join(ctx.Err(), Stop(context.WithoutCancel(ctx), r.Port))
		}
	}
}

func (r Request) command(o order) (*exec.Cmd, error) {
	input, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	cmd, err := background.Server(ServeCommand)
	if err != nil {
		return nil, err
	}
	cmd.Stdin = bytes.NewReader(input)
	cmd.Env = slices.DeleteFunc(append(os.Environ(), r.Env...), func(pair string) bool {
		return strings.HasPrefix(pair, route.VariablePrefix) || strings.HasPrefix(pair, "KUBERNETES_EXEC_INFO=")
	})
	return cmd, nil
}

func idleTime() (time.Duration, error) {
	value := os.Getenv("KCM_TUNNEL_IDLE")
	if value == "" {
		return defaultIdle, nil
	}
	idle, err := time.ParseDuration(value)
	if err != nil || idle < time.Second {
		return 0, hint.With(fmt.Errorf("KCM_TUNNEL_IDLE is %q", value), "set it to a second or more, such as 30m")
	}
	return idle, nil
}

// settled waits for an attempt that is under way, and returns the port's record.
func settled(ctx context.Context, port int) (live.Record, error) {
	for limit := time.Now().Add(openTimeout); ctx.Err() == nil; time.Sleep(pollInterval) {
		if record := live.Current(port); record.State != live.Opening || time.Now().After(limit) {
			return record, nil
		}
	}
	return live.Record{}, ctx.Err()
}

func isFree(port int) bool {
	listener, err := net.Listen("tcp", route.Route{Port: port}.Address())
	return err == nil && listener.Close() == nil
}

// Stop ends the tunnel on a port, if there is one, and waits until it has gone.
func Stop(ctx context.Context, port int) error {
	if err := live.Slot(port).Retire(ctx, stopTimeout); err != nil {
		return hint.With(fmt.Errorf("cannot stop the tunnel on port %d: %w", port, err), "end the process %q", "kcm "+ServeCommand)
	}
	return nil
}
