// Package program runs another program for its output, with limits on time and
// size. The program gets no input and no terminal, so it cannot prompt.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/process"
	"kcm/internal/host/trace"
	"kcm/providers/internal/input"
)

// grace is how long output may stay open after the program has ended.
const grace = time.Second

// ErrTimeout is in the error for a program that ran out of time.
var ErrTimeout = errors.New("did not finish")

// A Command is a program to run.
type Command struct {
	// Name is a path, or is looked up on $PATH.
	Name string
	Args []string
	Dir  string
	// Env is added to the environment of this process.
	Env     []string
	Timeout time.Duration
	// Limit is the most output, in bytes. It defaults to [bounded.Limit].
	Limit int64
	// Stderr, if set, gets the program's standard error as it comes.
	Stderr io.Writer
}

// Output returns what the program printed, if it exited 0 and its output ended.
// Otherwise the program and its children are stopped.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	name := filepath.Base(c.Name)
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%s %w within %s", name, ErrTimeout, c.Timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	// With a pipe of our own, a child that holds standard error, as ssh's control
	// master does, can be told from one that may still add to the output.
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	said := &transcript{copyTo: c.Stderr}
	cmd := exec.CommandContext(ctx, c.Name, c.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, w, said, grace
	cmd.Env = append(cmd.Environ(), c.Env...)
	process.Isolate(cmd)
	defer trace.Ran(ctx, time.Now(), cmd)
	err = cmd.Start()
	_ = w.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", name, input.Cause(err))
	}

	var (
		output  []byte
		readErr error
		read    = make(chan struct{})
	)
	go func() {
		defer close(read)
		limit := c.Limit
		if limit == 0 {
			limit = bounded.Limit
		}
		if output, readErr = bounded.All(r, limit); readErr != nil {
			abort(fmt.Errorf("the output of %s is %w", name, readErr))
		}
	}()

	if err = cmd.Wait(); err == nil || errors.Is(err, exec.ErrWaitDelay) {
		select {
		case <-read:
			if readErr == nil {
				return output, nil
			}
		case <-time.After(grace):
			abort(fmt.Errorf("%s ended, but left a process behind that holds its output open", name))
		case <-ctx.Done():
		}
	}
	_ = cmd.Cancel()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, &Failure{name: name, exit: err, stderr: string(said.tail)}
}

// A Failure is a program that ended with an error.
type Failure struct {
	name   string
	exit   error
	stderr string
}

func (f *Failure) Error() string {
	if words := lastWords(f.stderr); words != "" {
		return fmt.Sprintf("%s failed (%v): %s", f.name, f.exit, words)
	}
	return fmt.Sprintf("%s failed (%v)", f.name, f.exit)
}

// Said reports whether err is a program that failed with phrase on its standard error.
func Said(err error, phrase string) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && strings.Contains(strings.ToLower(f.stderr), strings.ToLower(phrase))
}
