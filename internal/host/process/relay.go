package process

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"time"
)

// A Relay runs programs and passes this process's signals on to them, so that it
// outlives them and can clean up.
type Relay struct {
	signals chan os.Signal

	mu       sync.Mutex
	running  map[*exec.Cmd]bool
	received bool
}

// NewRelay starts to catch signals.
func NewRelay() *Relay {
	r := &Relay{signals: make(chan os.Signal, 8), running: map[*exec.Cmd]bool{}}
	for _, sig := range relayed {
		// Under nohup, the program must go on ignoring what this process does.
		if !signal.Ignored(sig) {
			signal.Notify(r.signals, sig)
		}
	}
	go func() {
		for sig := range r.signals {
			r.pass(sig)
		}
	}()
	return r
}

func (r *Relay) pass(sig os.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.received = true
	fromTerminal := sentToAll(sig)
	for cmd := range r.running {
		if !fromTerminal || hasOwnGroup(cmd) {
			send(cmd, sig)
		}
	}
}

// Stop ends the catching.
func (r *Relay) Stop() {
	signal.Stop(r.signals)
	close(r.signals)
}

// stopGrace is how long a program that is told to end has before it is killed.
const stopGrace = 2 * time.Second

// Run returns the status that a shell would report for cmd, and an error if it could
// not be started. After a signal, nothing more is started. When ctx ends, it stops the
// program and returns the cause. After [Group], the program's children are stopped too.
func (r *Relay) Run(ctx context.Context, cmd *exec.Cmd) (int, error) {
	if code, err := r.start(cmd); code != 0 {
		return code, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the state says how it ended
		close(ended)
	}()
	var cause error
	select {
	case <-ended:
	case <-ctx.Done():
		cause = context.Cause(ctx)
		stop(cmd, ended)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, cmd)
	return exitCode(cmd.ProcessState), cause
}

// stop asks cmd to end, and then kills whatever is left of it.
func stop(cmd *exec.Cmd, ended <-chan struct{}) {
	send(cmd, terminate)
	select {
	case <-ended:
	case <-time.After(stopGrace):
	}
	send(cmd, os.Kill)
	<-ended
}

func (r *Relay) start(cmd *exec.Cmd) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received {
		return 130, nil
	}
	if err := cmd.Start(); errors.Is(err, fs.ErrNotExist) {
		return 127, err
	} else if err != nil {
		return 126, err
	}
	r.running[cmd] = true
	return 0, nil
}
