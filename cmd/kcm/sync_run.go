package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/host/process"
	"kcm/internal/host/searchpath"
	"kcm/internal/host/trace"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge"
	"kcm/merge/store"
	"kcm/tui"
)

// A syncRun shows a sync while it runs, and reports it.
type syncRun struct {
	c *invocation
	t *terminal.Terminal
	// pause hides the progress view while something else uses the terminal.
	pause func() (resume func())
}

func (r *syncRun) environment() source.Environment {
	in := source.Environment{Command: source.Self(), Targets: r.t.Files, Stdin: os.Stdin, Stderr: pausing{r}}
	in.Known, _ = r.t.Store().Contexts() // the sync reports an unreadable file
	if interactive() {
		in.MFA = func(serial string) (string, error) {
			defer r.pause()()
			return promptMFA(serial)
		}
		if ask := terminalAsker(r.c.Context); ask != nil {
			in.AskSSH = func(q openssh.Question) (string, error) {
				defer r.pause()()
				return ask(q)
			}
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

func (r *syncRun) do(sync *source.Sync) error {
	o, err := r.discover(sync, r.write)
	if err != nil {
		return err
	}
	return r.report(o.Result, o.Report)
}

// discover runs a sync, which hands its plan to write, and reports all but the changes.
func (r *syncRun) discover(sync *source.Sync, write func(func(*merge.Plan) error) (store.Result, error)) (source.Outcome, error) {
	c := r.c
	sync.Force, sync.DryRun, sync.Background = c.Bool("force"), c.Bool("dry-run"), c.Bool("background")
	if !sync.DryRun {
		searchpath.Remember()
	}
	watch := func(discover func(found func(merge.Listing))) {
		title := "syncing " + text.List(sync.Titles(), 4)
		var screen io.Writer = os.Stderr
		if trace.On(c.Context) {
			screen = io.Discard // The view would draw over the trace.
		}
		_ = tui.Progress(c.Context, screen, title, func(found func(merge.Listing), pause func() func()) error {
			r.pause = pause
			discover(found)
			return nil // each job keeps its own error
		})
	}
	ctx := process.WithPause(c.Context, func() func() { return r.pause() })
	o, err := sync.Run(ctx, r.t.Store(), source.Steps{Watch: watch, LogIn: r.logIn, Write: write})
	if c.Err() != nil {
		return o, c.Err()
	}
	if o.SavedAs != "" {
		say(`saved as source %q; a bare "kcm sync" runs it again`, o.SavedAs)
	}
	warn(o.Unrecorded)
	sayDiscovery(o.Report)
	return o, err
}

func (r *syncRun) write(build func(*merge.Plan) error) (store.Result, error) {
	return applyPlan(r.c, r.t, func(p *merge.Plan) error {
		if err := build(p); err != nil {
			return err
		}
		return planUse(r.c, r.t, p)
	})
}

func (r *syncRun) report(result store.Result, found source.Report) error {
	allFailed := found.AllFailed(len(result.Writes) > 0)
	if allFailed && !wantsJSON(r.c) {
		return exitError{code: exitFailed}
	}
	err := showAndUse(r.c, r.t, result, func(o outcome) error {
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
		n.Scope, n.Cluster = "", ""
		if places[n] == nil {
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
