package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge"
	"kcm/merge/store"
	"kcm/tui"
)

// A syncRun takes jobs from discovery to the report.
type syncRun struct {
	c    *invocation
	t    *terminal.Terminal
	jobs []*source.Job
	// afterwards, if set, runs once what was found has been written.
	afterwards func() error
	// pause hides the progress view while something else uses the terminal.
	pause func() (resume func())
}

func (r *syncRun) environment() source.Environment {
	in := source.Environment{Command: source.Self(), Targets: r.t.Files, Stdin: os.Stdin, Stderr: pausing{r}}
	in.Known, _ = r.t.Contexts() // do reports an unreadable file
	if interactive() {
		in.MFA = func(serial string) (string, error) {
			defer r.pause()()
			return promptMFA(serial)
		}
	}
	return in
}

// pausing is standard error, for what a plugin says during the progress view.
type pausing struct{ run *syncRun }

func (p pausing) Write(b []byte) (int, error) {
	defer p.run.pause()()
	return os.Stderr.Write(b)
}

func (r *syncRun) do() error {
	c := r.c
	result, found, err := r.discoverAndMerge()
	if c.Err() != nil {
		return c.Err()
	}
	if err == nil && r.afterwards != nil && found.Answered > 0 {
		err, r.afterwards = r.afterwards(), nil
	}
	for _, j := range r.jobs {
		if j.Name != "" && !c.Bool("dry-run") && r.afterwards == nil {
			warn(j.Record(result.Changes, err))
		}
	}
	sayDiscovery(found)
	if err != nil {
		return err
	}
	return r.report(result, found)
}

func (r *syncRun) report(result store.Result, found source.Report) error {
	allFailed := found.AllFailed(len(result.Writes) > 0)
	if allFailed && !wantsJSON(r.c) {
		return exitError{code: exitFailed}
	}
	err := arriveAndShow(r.c, r.t, result, func(o outcome) error {
		return showAs(r.c, r.t, o, struct {
			outcome
			source.Report
		}{o, found})
	})
	switch {
	case err != nil:
		return err
	case allFailed:
		return exitError{code: exitFailed}
	case len(found.Failures) > 0:
		return exitError{code: exitPartial}
	}
	return refusals(result.Changes)
}

func (r *syncRun) discoverAndMerge() (store.Result, source.Report, error) {
	c, files := r.c, r.t.Store()
	before, err := files.Read()
	if err == nil {
		// A file that cannot take the result is found out before the wait.
		_, err = files.Contexts()
	}
	if err != nil {
		return store.Result{}, source.Summarise(), err
	}
	var titles []string
	for _, j := range r.jobs {
		titles = append(titles, cmp.Or(j.Name, j.Provider))
	}
	_ = tui.Progress(c.Context, os.Stderr, "syncing "+text.List(titles, 4), func(found func(merge.Listing), pause func() func()) error {
		r.pause = pause
		source.Discover(c.Context, r.jobs, found)
		return nil // each job keeps its own error
	})
	report := source.Summarise(r.jobs...)
	if report.Answered == 0 || c.Err() != nil {
		return store.Result{}, report, c.Err()
	}
	batches := make([]merge.Batch, len(r.jobs))
	for i, j := range r.jobs {
		batches[i] = j.Batch()
		batches[i].Force = c.Bool("force")
	}
	result, err := change(c, r.t, func(p *merge.Plan) error {
		return cmp.Or(p.Sync(before, batches...), planUse(c, r.t, p))
	})
	return result, report, err
}

// sayDiscovery reports all but the clusters. Scopes with one fault share a line.
func sayDiscovery(r source.Report) {
	if r.Answered > 0 && r.Clusters+len(r.Skipped)+len(r.Failures)+len(r.Warnings) == 0 {
		say("found no clusters; check the login, the regions and any filters")
	}
	for _, n := range r.Skipped {
		say("skipped %s in %s: %s", n.Cluster, n.Scope, n.Message)
	}
	if len(r.Denied) > 0 {
		var scopes []string
		for _, n := range r.Denied {
			scopes = append(scopes, n.Scope)
		}
		say("access is denied in %s, left as they are: %s", text.Count(len(scopes), "scope"), text.List(scopes, 4))
	}
	for _, n := range r.Warnings {
		tell("warning", n.Message, n.Hint)
	}
	var order []source.Note
	places := map[source.Note][]string{}
	for _, n := range r.Failures {
		place := strings.TrimSpace(n.Scope + " " + n.Cluster)
		if n.Scope, n.Cluster = "", ""; places[n] == nil {
			order = append(order, n)
		}
		places[n] = append(places[n], place)
	}
	for i, n := range order {
		where := strings.TrimSpace(n.Provider + " " + text.List(places[n], 20))
		if n.Source != "" {
			where = fmt.Sprintf("source %q, %s", n.Source, where)
		}
		if i+1 < len(order) && order[i+1].Hint == n.Hint {
			n.Hint = ""
		}
		tell("error", where+": "+n.Message, n.Hint)
	}
}
