package credplugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"kcm/internal/host/process"
	"kcm/internal/text/hint"
)

const (
	// Patience is the longest that a plugin may take. It allows for a person who is
	// typing a code or using a browser.
	Patience = 10 * time.Minute
	maxReply = 1 << 20
	// pipeGrace bounds the wait for a plugin's children to close its output.
	pipeGrace = 250 * time.Millisecond
)

// ErrStopped says that a plugin ran, and was stopped before it had answered.
var ErrStopped = errors.New("the credential plugin was stopped")

// A Plugin is one run of a credential plugin.
type Plugin struct {
	Command string
	Args    []string
	// Env holds NAME=value pairs, which are added to this process's own.
	Env []string
	// Request is left out if it has no version.
	Request Request
	Stderr  io.Writer

	// Attended lets the plugin use the terminal, and read Stdin if that is set. It
	// counts for nothing in a background job, which the terminal would stop for it.
	Attended bool
	Stdin    *os.File
}

// Run returns what the plugin prints. The error is [ErrStopped] if the plugin passes
// the limit on time or output or ctx ends, and an [exec.ExitError] if it fails. With
// any other error it has not started.
func (p Plugin) Run(ctx context.Context) ([]byte, error) { return p.run(ctx, Patience) }

func (p Plugin) run(ctx context.Context, patience time.Duration) ([]byte, error) {
	late := hint.With(fmt.Errorf("it did not answer within %v", patience), "run it by hand to see what it waits for")
	ctx, cancel := context.WithTimeoutCause(ctx, patience, late)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if p.Attended && process.InBackground() {
		p.Attended = false
		// Off the terminal, the plugin is out of the job too, and misses what ends that.
		var release context.CancelFunc
		ctx, release = signal.NotifyContext(ctx, endingSignals()...)
		defer release()
	}

	reply := &limitedReply{full: stop}
	cmd := exec.CommandContext(ctx, p.Command, p.Args...)
	cmd.Env = append(os.Environ(), p.Env...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = reply, p.Stderr, pipeGrace
	if !p.Attended {
		p.Request.Interactive = false
		process.Isolate(cmd)
	} else if p.Stdin != nil {
		cmd.Stdin = p.Stdin
	}
	if p.Request.Version != "" {
		request, err := p.Request.encode()
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, RequestVariable+"="+string(request))
	}

	restore := p.saveTerminal()
	err := cmd.Run()
	if !reply.overflowed && (err == nil || errors.Is(err, exec.ErrWaitDelay)) {
		return reply.kept.Bytes(), nil
	}
	restore()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", ErrStopped, context.Cause(ctx))
	}
	return nil, err
}

// endingSignals are those that would end this process, which under nohup a hangup does not.
func endingSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	return signals
}

// saveTerminal returns a function that puts the terminal's modes back, since a plugin
// that is stopped at a password prompt leaves echo off.
func (p Plugin) saveTerminal() (restore func()) {
	if !p.Attended {
		return func() {}
	}
	fd := int(os.Stdin.Fd())
	modes, err := term.GetState(fd)
	return func() {
		// The job may have been sent to the background meanwhile.
		if err == nil && !process.InBackground() {
			_ = term.Restore(fd, modes)
		}
	}
}

// A limitedReply calls full when more is written to it than any credential needs.
type limitedReply struct {
	kept       bytes.Buffer
	full       context.CancelCauseFunc
	overflowed bool
}

func (r *limitedReply) Write(b []byte) (int, error) {
	if r.kept.Len()+len(b) <= maxReply {
		return r.kept.Write(b)
	}
	err := hint.With(fmt.Errorf("it printed more than %d MiB", maxReply>>20), "it must print an ExecCredential and nothing else")
	r.overflowed = true
	r.full(err)
	return 0, err
}
