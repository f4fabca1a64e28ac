package process

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"sync"
)

// A Relay runs programs and passes this process's signals on to them, so that it
// outlives them and can clean up.
type Relay struct {
	signals chan os.Signal

	mu       sync.Mutex
	running  map[*os.Process]bool
	received bool
}

// NewRelay starts to catch signals.
func NewRelay() *Relay {
	r := &Relay{signals: make(chan os.Signal, 8), running: map[*os.Process]bool{}}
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
	if r.received = true; !sentToAll(sig) {
		for p := range r.running {
			_ = p.Signal(sig) // it may just have ended
		}
	}
}

// Stop ends the catching.
func (r *Relay) Stop() {
	signal.Stop(r.signals)
	close(r.signals)
}

// Run returns the status that a shell would report for cmd, and an error if it
// could not be started. After a signal, nothing more is started.
func (r *Relay) Run(cmd *exec.Cmd) (int, error) {
	if code, err := r.start(cmd); code != 0 {
		return code, err
	}
	_ = cmd.Wait() // the state says how it ended
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, cmd.Process)
	return exitCode(cmd.ProcessState), nil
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
	r.running[cmd.Process] = true
	return 0, nil
}
