package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"kcm/internal/host/process"
	"kcm/internal/terminal"
	"kcm/internal/terminal/fanout"
	"kcm/internal/text"
	"kcm/internal/text/columns"
)

// holdsOutput reports whether nothing is printed until every command has ended.
func holdsOutput(c *invocation) bool { return c.Bool("group") || wantsJSON(c) }

// fanOut runs the commands of "kcm exec" side by side, and prints how they ended.
func fanOut(c *invocation, t *terminal.Terminal, runs []privateRun) error {
	if err := offerLoginsAhead(c.Context, t, runs); err != nil {
		return err
	}
	jobs := make([]fanout.Job, len(runs))
	for i, r := range runs {
		jobs[i] = fanout.Job{Name: r.to.Context().Name, Prepare: func() (*exec.Cmd, func(), error) {
			finish, err := r.pin(c, t)
			return r.cmd, finish, err
		}}
	}
	// Behind a pipe, another program may be writing these lines to the same terminal.
	status := newStatusLine(holdsOutput(c) || !process.IsPipe(os.Stdout))
	options := fanout.Options{
		Parallel: c.Int("parallel"), Timeout: c.Duration("timeout"),
		OnProgress: func(p fanout.Progress) { status.show(describeProgress(p)) },
	}
	if !isTerminal(os.Stdin) {
		options.Stdin = os.Stdin
	}
	if !holdsOutput(c) {
		options.Stdout, options.Stderr = prefixed(os.Stdout, jobs, status), prefixed(os.Stderr, jobs, status)
	}
	results := fanout.Run(jobs, options)
	status.clear()

	var err error
	if wantsJSON(c) {
		err = printJSON(results)
	} else if c.Bool("group") {
		err = printGroups(fanout.Fold(results))
	}
	if err != nil {
		return err
	}
	return failureOf(results)
}

// prefixed returns a stream to out that starts each line with the name of its context.
func prefixed(out *os.File, jobs []fanout.Job, status *statusLine) *fanout.Stream {
	width, paint := 0, painter(out)
	for _, job := range jobs {
		width = max(width, columns.Width(text.Safe(job.Name)))
	}
	return &fanout.Stream{Out: status.above(out), Prefix: func(name string) string {
		name = text.Safe(name)
		return paint(cyan, name+strings.Repeat(" ", width-columns.Width(name))+" | ")
	}}
}

func describeProgress(p fanout.Progress) string {
	line := fmt.Sprintf("%d of %d done", p.Done, p.Total)
	if p.Failed > 0 {
		line += fmt.Sprintf(", %d failed", p.Failed)
	}
	if len(p.Running) > 0 {
		line += "; waiting for " + text.List(p.Running, 1)
	}
	return line
}

// printGroups prints each group under a heading. What the commands wrote to standard
// error goes there, with a heading of its own unless both streams lead to one place.
func printGroups(groups []fanout.Group) error {
	together := sameDestination(os.Stdout, os.Stderr)
	for i, g := range groups {
		isLargest := i == 0
		if err := print(groupHeading(os.Stdout, g, isLargest) + withLineEnd(g.Stdout)); err != nil {
			return err
		}
		if g.Stderr != "" && !together {
			fmt.Fprint(os.Stderr, groupHeading(os.Stderr, g, isLargest))
		}
		fmt.Fprint(os.Stderr, withLineEnd(g.Stderr))
	}
	return nil
}

// sameDestination reports whether two streams share a terminal, a file or a pipe.
func sameDestination(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return isTerminal(a) && isTerminal(b) || errA == nil && errB == nil && os.SameFile(first, second)
}

// groupHeading is one line, or on a terminal that is too narrow for that, a line for each name.
func groupHeading(out *os.File, g fanout.Group, isLargest bool) string {
	about, colour := ending(g.Result), cyan
	if g.ExitCode != 0 {
		colour = red
	}
	if len(g.Names) > 1 {
		about = text.Count(len(g.Names), "context") + ", " + about
	}
	paint := painter(out)
	line := fmt.Sprintf("=== %s (%s)", text.Safe(strings.Join(g.Names, ", ")), about)
	if room := widthOf(out); room == 0 || columns.Width(line) <= room || len(g.Names) == 1 {
		return paint(colour, line) + "\n"
	}
	// The largest group is all that the others leave, so a few of its names will do.
	const few = 3
	names := g.Names
	if isLargest && len(names) > few+1 {
		names = append(names[:few:few], fmt.Sprintf("and %d more", len(names)-few))
	}
	heading := paint(colour, "=== "+about) + "\n"
	for _, name := range names {
		heading += paint(colour, "    "+text.Safe(name)) + "\n"
	}
	return heading
}

func withLineEnd(output string) string {
	if output == "" || strings.HasSuffix(output, "\n") {
		return output
	}
	return output + "\n"
}

func ending(r fanout.Result) string {
	if r.TimedOut {
		return "timed out"
	}
	return fmt.Sprint("exit ", r.ExitCode)
}

// failureOf names the contexts that failed, and has the exit code of the first.
func failureOf(results []fanout.Result) error {
	var failed []string
	code := 0
	for _, r := range results {
		if r.ExitCode != 0 {
			failed = append(failed, fmt.Sprintf("%s (%s)", r.Name, ending(r)))
			code = cmp.Or(code, r.ExitCode)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	// If all failed, or the user stopped the run, the names tell little.
	named := len(failed)
	if named == len(results) || slices.ContainsFunc(results, func(r fanout.Result) bool { return r.ExitCode == exitCancelled }) {
		named = 10
	}
	names := text.Safe(text.List(failed, named))
	return exitError{code, fmt.Errorf("the command failed in %d of %s: %s", len(failed), text.Count(len(results), "context"), names)}
}
