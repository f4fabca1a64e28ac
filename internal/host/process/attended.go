package process

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"golang.org/x/term"
)

const (
	// grace is how long a program gets to end by itself, or to let go of its output.
	grace       = time.Second
	signalDelay = 200 * time.Millisecond
)

type pauseKey struct{}

// WithPause returns a context under which [RunAttended] first calls pause, so that a
// progress view does not draw over what the program asks.
func WithPause(ctx context.Context, pause func() (resume func())) context.Context {
	return context.WithValue(ctx, pauseKey{}, pause)
}

// RunAttended runs a program that may talk to a person, for as long as that takes.
// When ctx ends or the program fails, it is stopped with its children.
//
// The program stays in this process group, or it could not read from the terminal.
// Its children are therefore known by a variable that they inherit.
func RunAttended(ctx context.Context, cmd *exec.Cmd) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if pause, ok := ctx.Value(pauseKey{}).(func() func()); ok {
		resume := pause()
		defer resume()
	}
	mark := "KCM_JOB_" + rand.Text() + "=1"
	cmd.Env, cmd.WaitDelay = append(cmd.Environ(), mark), grace
	stdin := int(os.Stdin.Fd())
	modes, _ := term.GetState(stdin)
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if err == nil || errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		stopFamily(cmd.Process, mark)
		// Ctrl-C can end the program a moment before it ends ctx.
		select {
		case <-ctx.Done():
		case <-time.After(signalDelay):
			return err
		}
	case <-ctx.Done():
		stopFamily(cmd.Process, mark)
		<-ended
	}
	// A program that is stopped at a password prompt leaves echo off.
	if modes != nil && inForeground() {
		_ = term.Restore(stdin, modes)
	}
	return ctx.Err()
}

// IsPipe reports whether a file is a pipe, or a socket, which some shells use as one.
func IsPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}
