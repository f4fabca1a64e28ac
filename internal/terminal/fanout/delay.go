package fanout

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// patience is how long streamed standard error waits to see whether its command fails.
// Much longer would hide a login prompt or a line of progress.
var patience = 2 * time.Second

// mostWaiting is how many bytes may wait, and mostRetries how many of kubectl's retries
// may wait without a time limit. It makes five, each of which can take half a minute.
const mostWaiting, mostRetries = 16 << 10, 5

// A delay holds the lines of a job's standard error back for a moment. What a command
// says just before it fails can then be printed once for all that say the same.
type delay struct {
	pass func(lines string) error

	mu      sync.Mutex
	waiting string
	timer   *time.Timer
}

func (d *delay) add(lines string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waiting += lines; len(d.waiting) > mostWaiting {
		return d.pass(d.take())
	}
	all := slices.Collect(strings.Lines(d.waiting))
	if d.timer == nil && (len(all) > mostRetries || slices.ContainsFunc(all, func(line string) bool { return !isRetry(line) })) {
		d.timer = time.AfterFunc(patience, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			_ = d.pass(d.take()) // the next write meets the same fault
		})
	}
	return nil
}

// end returns the lines that still wait, which are then never passed on.
func (d *delay) end() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.take()
}

func (d *delay) take() (lines string) {
	if d.timer != nil {
		d.timer.Stop()
	}
	lines, d.waiting, d.timer = d.waiting, "", nil
	return lines
}

// A failure is the first job to fail in some way. Its message is passed on if the run
// goes on for long after it, since one such as "kubectl logs -f" never ends.
type failure struct {
	Result
	message message
	timer   *time.Timer
	// passed is closed once the timer has passed the message on.
	passed chan struct{}
	// repeated says that another job has failed in the same way.
	repeated bool
}

func (r *runner) noteFailure(result Result, pass func(lines string) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.Names.message(result)
	for _, f := range r.failures {
		if f.ExitCode == result.ExitCode && m.like(f.message) {
			f.repeated = true
			return
		}
	}
	f := &failure{Result: result, message: m, passed: make(chan struct{})}
	f.timer = time.AfterFunc(5*patience, func() {
		defer close(f.passed)
		_ = pass(WithoutRetries(result.Stderr)) // the command has ended, and nobody is left to tell
	})
	r.failures = append(r.failures, f)
}

// settleFailures takes out of the results each message that has been passed on, unless
// it is needed to fold others with.
func (r *runner) settleFailures(results []Result) {
	for _, f := range r.failures {
		if f.timer.Stop() {
			continue
		}
		if <-f.passed; !f.repeated {
			results[slices.Index(results, f.Result)].Stderr = ""
		}
	}
}
