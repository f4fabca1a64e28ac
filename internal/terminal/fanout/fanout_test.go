//go:build unix

package fanout

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"
)

// scripts returns a job for each script, named "a", "b" and so on.
func scripts(texts ...string) []Job {
	jobs := make([]Job, len(texts))
	for i, script := range texts {
		jobs[i] = Job{string(rune('a' + i)), func() (*exec.Cmd, func(), error) {
			return exec.Command("sh", "-c", script), func() {}, nil
		}}
	}
	return jobs
}

func TestResultsKeepTheOrderOfTheJobs(t *testing.T) {
	jobs := scripts("sleep 0.1; printf one", "echo two >&2; exit 3")
	jobs = append(jobs,
		Job{"unprepared", func() (*exec.Cmd, func(), error) { return nil, nil, errors.New("no room") }})
	want := []Result{
		{Name: "a", Stdout: "one"},
		{Name: "b", ExitCode: 3, Stderr: "two\n"},
		{Name: "unprepared", ExitCode: 1, Stderr: "kcm: no room\n"},
	}
	if got := Run(jobs, Options{Parallel: 3}); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestStreamedLinesStayWhole(t *testing.T) {
	var out strings.Builder
	stream := &Stream{&out, func(name string) string { return name + "|" }}
	const script = `printf o; sleep 0.05; printf 'ne\ntwo'`
	Run(scripts(script, script), Options{Parallel: 2, Stdout: stream})
	if got := slices.Sorted(strings.Lines(out.String())); !slices.Equal(got, []string{"a|one\n", "a|two\n", "b|one\n", "b|two\n"}) {
		t.Errorf("got %q", got)
	}
}

func TestEveryCommandGetsTheWholeInput(t *testing.T) {
	input := strings.Repeat("more than a pipe holds\n", 20_000)
	results := Run(scripts("cat", "true", "head -n 1", "cat", "cat"), Options{Parallel: 2, Stdin: strings.NewReader(input)})
	for _, i := range []int{0, 3, 4} {
		if results[i].Stdout != input {
			t.Errorf("job %d got %d of %d bytes", i, len(results[i].Stdout), len(input))
		}
	}
}

func TestAnInputThatNeverEndsHoldsNobodyUp(t *testing.T) {
	never, writer := io.Pipe()
	defer writer.Close()
	input := io.MultiReader(strings.NewReader("first\n"), never)
	for _, r := range Run(scripts("head -n 1", "head -n 1"), Options{Parallel: 1, Stdin: input}) {
		if r.Stdout != "first\n" {
			t.Errorf("got %+v", r)
		}
	}
}

func TestACommandNeverTakesPartOfTheInputForAllOfIt(t *testing.T) {
	input := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("disk fault")))
	r := Run(scripts("while read -r line; do :; done; echo applied"), Options{Parallel: 1, Stdin: input})[0]
	if r.ExitCode == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, "disk fault") {
		t.Errorf("got %+v", r)
	}
}

func TestTheTimeLimitStopsACommandAndItsChildren(t *testing.T) {
	// The child holds a named pipe open, so reading that ends only once the child is gone.
	fifo := filepath.Join(t.TempDir(), "alive")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	childGone := make(chan error)
	go func() {
		_, err := os.ReadFile(fifo)
		childGone <- err
	}()
	stubborn := "echo begun; (trap '' TERM; sleep 60) >" + fifo + " 2>&1 & wait"
	got := Run(scripts(stubborn, "echo quick"), Options{Parallel: 1, Timeout: time.Second})
	want := []Result{
		{Name: "a", ExitCode: ExitTimedOut, Stdout: "begun\n", Stderr: "kcm: timed out after 1s\n", TimedOut: true},
		{Name: "b", Stdout: "quick\n"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	select {
	case err := <-childGone:
		if err != nil {
			t.Error(err)
		}
	case <-time.After(20 * time.Second):
		t.Error("the child still runs")
	}
}

func TestProgressCountsAndKeepsToTheLimit(t *testing.T) {
	var last Progress
	most := 0
	Run(scripts("sleep 0.1", "exit 1", "true", "true"), Options{Parallel: 2, OnProgress: func(p Progress) {
		last, most = p, max(most, len(p.Running))
	}})
	if last.Done != 4 || last.Failed != 1 || len(last.Running) != 0 || most > 2 {
		t.Errorf("ended with %+v, and ran %d at once", last, most)
	}
}

func TestFoldJoinsOnlyWhatIsIdentical(t *testing.T) {
	got := Fold([]Result{
		{Name: "a", Stdout: "ok", ExitCode: 1},
		{Name: "b", Stdout: "ok"},
		{Name: "c", Stdout: "ok", Stderr: "warning"},
		{Name: "d", Stdout: "ok"},
	}, nil)
	var names [][]string
	for _, g := range got {
		names = append(names, g.Names)
	}
	if !reflect.DeepEqual(names, [][]string{{"b", "d"}, {"a"}, {"c"}}) {
		t.Errorf("got %q", names)
	}
}
