// Package fanout runs prepared commands side by side, and gathers how each ended.
// It knows nothing of kubeconfigs: a job is a name and a command.
package fanout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"kcm/internal/host/process"
	"kcm/internal/text"
)

// The exit codes of a command that did not choose its own.
const (
	exitFailed = 1
	// ExitTimedOut is that of timeout(1).
	ExitTimedOut = 124
)

// ErrTimedOut is why a command was stopped at its time limit.
var ErrTimedOut = errors.New("timed out")

// A Job is one command to run.
type Job struct {
	Name string
	// Prepare is called when the job's turn comes. Unless it fails, cleanUp is called
	// once the command has ended.
	Prepare func() (cmd *exec.Cmd, cleanUp func(), err error)
}

// A Result is how one job ended.
type Result struct {
	Name     string `json:"context"`
	ExitCode int    `json:"exitCode"`
	// Stdout and Stderr lack what was streamed.
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	TimedOut bool   `json:"timedOut,omitempty"`
}

// Progress is how far a run has got.
type Progress struct {
	Total, Done, Failed int
	// Running are the names of the jobs that have begun and not ended, the oldest first.
	Running []string
}

// A Stream takes the lines of all jobs as they come.
type Stream struct {
	Out io.Writer
	// Prefix returns what goes before each line of a job.
	Prefix func(name string) string
}

// Options say how jobs run.
type Options struct {
	// Parallel is how many run at once.
	Parallel int
	// Timeout, unless zero, is how long each may run. The commands then have no terminal.
	Timeout time.Duration
	// Stdin, unless nil, is copied to each command. It is read only as far as one of them reads.
	Stdin io.Reader
	// Stdout and Stderr take the output, if set. Otherwise it is kept in the results.
	// The last that a failed command writes to Stderr is left in its result, for [Fold].
	Stdout, Stderr *Stream
	// Names tell which commands fail in the same way.
	Names Names
	// OnProgress, unless nil, is called whenever a job begins or ends, one call at a time.
	OnProgress func(Progress)
}

// Run returns the results in the order of jobs. It passes this process's signals on to
// the commands, and starts no more of them after one.
func Run(jobs []Job, o Options) []Result {
	r := &runner{Options: o, relay: process.NewRelay(), progress: Progress{Total: len(jobs)}}
	defer r.relay.Stop()
	if o.Stdin != nil {
		r.input = newSharedInput(o.Stdin)
	}
	results := make([]Result, len(jobs))
	var all errgroup.Group
	all.SetLimit(o.Parallel)
	for i, job := range jobs {
		all.Go(func() error {
			r.begin(job.Name)
			results[i] = r.run(job)
			r.end(results[i])
			return nil
		})
	}
	_ = all.Wait() // failures are in the results
	r.settleFailures(results)
	return results
}

type runner struct {
	Options
	relay *process.Relay
	input *sharedInput
	// writing keeps the lines of jobs apart.
	writing sync.Mutex

	mu       sync.Mutex
	progress Progress
	failures []*failure
}

func (r *runner) begin(name string) {
	r.report(func(p *Progress) { p.Running = append(p.Running, name) })
}

func (r *runner) end(result Result) {
	r.report(func(p *Progress) {
		p.Running = slices.DeleteFunc(p.Running, func(name string) bool { return name == result.Name })
		p.Done++
		if result.ExitCode != 0 {
			p.Failed++
		}
	})
}

func (r *runner) report(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
	if r.OnProgress != nil {
		r.OnProgress(r.progress)
	}
}

func (r *runner) run(job Job) Result {
	stdout, stderr := &output{stream: r.passTo(r.Stdout, job.Name)}, &output{}
	late := delay{pass: r.passTo(r.Stderr, job.Name)}
	if r.Stderr != nil {
		stderr.stream = late.add
	}
	code, err := r.execute(job, stdout, stderr)
	result := Result{Name: job.Name, ExitCode: code, TimedOut: errors.Is(err, ErrTimedOut)}
	if err != nil {
		stderr.note("kcm: " + text.Safe(err.Error()))
	}
	result.Stdout, result.Stderr = stdout.finish(), stderr.finish()
	if last := late.end(); last != "" && code == 0 {
		_ = late.pass(last) // the command has ended, and nobody is left to tell
	} else if last != "" {
		result.Stderr = last
		r.noteFailure(result, late.pass)
	}
	return result
}

func (r *runner) execute(job Job, stdout, stderr io.Writer) (int, error) {
	cmd, cleanUp, err := job.Prepare()
	if err != nil {
		return exitFailed, err
	}
	defer cleanUp()
	// A child that the command leaves behind must not keep the run waiting for its output.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	if r.Timeout > 0 {
		process.Group(cmd)
	}
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	if r.input != nil {
		pipe, err := r.input.pipe(abort)
		if err != nil {
			return exitFailed, err
		}
		defer pipe.close()
		cmd.Stdin = pipe.out
	}
	return runWithin(ctx, r.relay, cmd, r.Timeout)
}

// Alone runs one command with the input and output that it has, and passes signals
// on. A command that reads from a terminal is stopped without its children at the
// time limit, because a process group of its own would take the terminal from it.
func Alone(cmd *exec.Cmd, timeout time.Duration, onTerminal bool) (int, error) {
	relay := process.NewRelay()
	defer relay.Stop()
	if timeout > 0 && !onTerminal {
		process.Group(cmd)
	}
	return runWithin(context.Background(), relay, cmd, timeout)
}

func runWithin(ctx context.Context, relay *process.Relay, cmd *exec.Cmd, timeout time.Duration) (int, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", ErrTimedOut, timeout))
		defer cancel()
	}
	code, err := relay.Run(ctx, cmd)
	switch {
	case errors.Is(err, ErrTimedOut):
		return ExitTimedOut, err
	case err != nil && code == 0:
		return exitFailed, err
	}
	return code, err
}
