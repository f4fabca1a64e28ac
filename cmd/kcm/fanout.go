package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"

	"kcm/internal/host/process"
	"kcm/internal/terminal"
	"kcm/internal/terminal/fanout"
	"kcm/internal/text"
	"kcm/internal/text/columns"
	"kcm/merge"
)

// holdsOutput reports whether nothing is printed until every command has ended.
func holdsOutput(c *invocation) bool { return c.Bool("table") || c.Bool("group") || wantsJSON(c) }

// fanOut runs the commands of "kcm exec" side by side, and prints how they ended.
func fanOut(c *invocation, t *terminal.Terminal, runs []privateRun) error {
	if err := offerLoginsAhead(c.Context, t, runs); err != nil {
		return err
	}
	jobs := make([]fanout.Job, len(runs))
	names := fanout.Names{}
	for i, r := range runs {
		name := r.to.Context().Name
		if isTerminal(os.Stdout) && !wantsJSON(c) {
			name = t.ShortName(name)
		}
		names[name] = namesInMessages(r.to.Context())
		jobs[i] = fanout.Job{Name: name, Prepare: func() (*exec.Cmd, func(), error) {
			finish, err := r.pin(c, t)
			return r.cmd, finish, err
		}}
	}
	// Behind a pipe, another program may be writing these lines to the same terminal.
	status := newStatusLine(holdsOutput(c) || !process.IsPipe(os.Stdout))
	options := fanout.Options{
		Parallel: c.Int("parallel"), Timeout: c.Duration("timeout"), Names: names,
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
	switch {
	case wantsJSON(c):
		err = printJSON(results)
	case c.Bool("group"):
		err = printGroups(fanout.Fold(results, names))
	default:
		err = printTables(fanout.Join(results)) // there are none if the output was streamed
		printMessages(results, names)
	}
	if err != nil {
		return err
	}
	return failureOf(results)
}

// namesInMessages returns what an error may call a context's cluster, its user and its account.
func namesInMessages(c merge.Context) []string {
	names := []string{c.Name, c.Cluster, c.User, c.Namespace}
	if server, err := url.Parse(c.Server); err == nil {
		names = append(names, server.Hostname(), strings.ToLower(server.Hostname()))
	}
	for _, fact := range []string{"cluster", "account", "accountName", "region", "profile", "role"} {
		names = append(names, c.Facts[fact])
	}
	return names
}

func printTables(tables []*fanout.Table) error {
	texts := make([]string, len(tables))
	for i, table := range tables {
		texts[i] = table.String()
	}
	return print(strings.Join(texts, "\n"))
}

// printMessages prints what the results hold of standard error, once for all that say the same.
func printMessages(results []fanout.Result, names fanout.Names) {
	var messages []fanout.Result
	for _, r := range results {
		if r.Stdout = ""; r.Stderr != "" {
			messages = append(messages, r)
		}
	}
	paint := painter(os.Stderr)
	for _, g := range fanout.Fold(messages, names) {
		prefix := paint(groupColour(g), someNames(g.Names, widthOf(os.Stderr)/2)+" | ")
		for line := range strings.Lines(fanout.WithoutRetries(g.Stderr)) {
			fmt.Fprint(os.Stderr, prefix+withLineEnd(line))
		}
	}
}

// someNames lists as many names as fit in some cells, and at least one. With no room given, it lists all.
func someNames(names []string, room int) string {
	if room <= 0 {
		return text.Safe(strings.Join(names, ", "))
	}
	n := min(len(names), room)
	for n > 1 && columns.Width(text.List(names, n)) > room {
		n--
	}
	return text.Safe(text.List(names, n))
}

func groupColour(g fanout.Group) colour {
	if g.ExitCode != 0 {
		return red
	}
	return cyan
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

// groupHeading is one line. On a terminal that is too narrow for that, a group that has
// succeeded gets a line for each name. The run's last line names those that have failed.
func groupHeading(out *os.File, g fanout.Group, isLargest bool) string {
	about, colour := ending(g.Result), groupColour(g)
	if len(g.Names) > 1 {
		about = text.Count(len(g.Names), "context") + ", " + about
	}
	paint := painter(out)
	line := fmt.Sprintf("=== %s (%s)", text.Safe(strings.Join(g.Names, ", ")), about)
	if room := widthOf(out); room == 0 || columns.Width(line) <= room || len(g.Names) == 1 {
		return paint(colour, line) + "\n"
	}
	if g.ExitCode != 0 {
		rest := " (" + ending(g.Result) + ")"
		return paint(colour, "=== "+someNames(g.Names, max(widthOf(out)-len("=== "+rest), 1))+rest) + "\n"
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

// failureOf says which contexts failed, and has the exit code of the first.
func failureOf(results []fanout.Result) error {
	var endings, succeeded []string
	failed, code := map[string][]string{}, 0 // by ending
	for _, r := range results {
		if r.ExitCode == 0 {
			succeeded = append(succeeded, r.Name)
			continue
		}
		if failed[ending(r)] == nil {
			endings = append(endings, ending(r))
		}
		failed[ending(r)], code = append(failed[ending(r)], r.Name), cmp.Or(code, r.ExitCode)
	}
	if code == 0 {
		return nil
	}
	// Of many, the shorter list says as much. If the user stopped the run, the names tell little.
	const few = 3
	count, limit := len(results)-len(succeeded), len(results)
	if slices.ContainsFunc(results, func(r fanout.Result) bool { return r.ExitCode == exitCancelled }) {
		limit = few
	}
	var which string
	switch {
	case count <= few || count <= len(succeeded):
		for i, how := range endings {
			endings[i] = fmt.Sprintf("%s (%s)", text.List(failed[how], limit), how)
		}
		which = ": " + strings.Join(endings, "; ")
	case len(succeeded) == 0:
		which = " (" + strings.Join(endings, ", ") + ")"
	default:
		which = " (" + strings.Join(endings, ", ") + "): all but " + text.List(succeeded, limit)
	}
	return exitError{code, fmt.Errorf("the command failed in %d of %s%s", count, text.Count(len(results), "context"), text.Safe(which))}
}
