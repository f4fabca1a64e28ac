package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/autosync"
	"kcm/internal/hint"
	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge"
	"kcm/merge/store"
	"kcm/tui"
)

func syncCommand() *cli.Command {
	return &cli.Command{
		Name: "sync", Usage: "discover clusters and merge them into the kubeconfig", ArgsUsage: "[PLUGIN] [-- ARGUMENT...]",
		Description: `Alone, it runs every saved source that is not paused, in parallel, as one revision.
			With a name that is not built in, it runs the program kcm-provider-NAME from PATH.

			A sync never overwrites an entry that kcm did not write, and keeps your own edits. If
			one account or region fails, the rest are merged and the exit code is 3.`,
		UsageText: "kcm sync eks --save work\nkcm sync\nkcm sync --source work --dry-run\nkcm sync kind --prune",
		Flags: syncFlags(
			listFlag("source", "run only the saved `SOURCE`"),
			&cli.DurationFlag{Name: "timeout", Usage: "give a plugin this `DURATION` to answer"}),
		Subcommands: providerCommands(),
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return syncOne(c, settings.Source{Provider: c.Args().First(), Args: tail, Timeout: c.Duration("timeout")})
			}
			return syncSaved(c)
		},
	}
}

// syncOne runs one provider. s holds that provider's own flags.
func syncOne(c *cli.Context, s settings.Source) (err error) {
	if s, err = withCommonFlags(c, s); err != nil {
		return usage(err)
	}
	t, err := openReal(c)
	if err != nil {
		return err
	}
	name, saved := c.String("save"), s
	if name != "" {
		all, _ := t.Settings() // openReal has checked them
		if saved, err = source.Portable(s); err != nil {
			return usage(err)
		} else if err := all.Own(name); err != nil {
			return err
		}
	}
	run := syncRun{c: c, t: t}
	job := source.NewJob(name, s, run.surroundings())
	if job.Err != nil {
		return usage(job.Err)
	}
	run.jobs = []*source.Job{job}
	if name != "" && !c.Bool("dry-run") {
		run.afterwards = func() error {
			err := settings.SaveSource(c.Context, name, saved)
			if err == nil {
				say(`saved as source %q; a bare "kcm sync" runs it again`, name)
			}
			return err
		}
	}
	return run.do()
}

func syncSaved(c *cli.Context) error {
	for _, flag := range append([]string{"timeout"}, shapingFlags...) {
		if c.IsSet(flag) {
			return usage(hint.With(fmt.Errorf("--%s needs a provider", flag), `name one, as in "kcm sync eks --%s ..."`, flag))
		}
	}
	if len(tail) > 0 {
		return usage(errors.New(`arguments after "--" need a plugin's name before it`))
	}
	t, err := openReal(c)
	if err != nil {
		return err
	}
	all, _ := t.Settings() // openReal has checked them
	names := slices.Compact(slices.Sorted(slices.Values(c.StringSlice("source"))))
	if len(names) == 0 {
		names = all.Sources.Names()
	}
	if len(names) == 0 {
		return hint.With(errors.New("there are no saved sources"), `name a provider, as in "kcm sync eks", and add "--save NAME" to keep it`)
	}
	run := syncRun{c: c, t: t}
	around := run.surroundings()
	for _, name := range names {
		s, err := all.Need(name)
		switch {
		case err != nil:
			return err
		case s.Paused && c.IsSet("source"):
			return hint.With(fmt.Errorf("source %q is paused", name), `run "kcm source resume %s"`, text.Word(name))
		case s.Paused:
			say("source %q is paused", name)
			continue
		}
		s.Prune, s.Adopt = s.Prune || c.Bool("prune"), s.Adopt || c.Bool("adopt")
		run.jobs = append(run.jobs, source.NewJob(name, s, around))
	}
	if !c.Bool("dry-run") && !c.IsSet("source") {
		warn(autosync.Note(time.Now()))
	}
	return run.do()
}

// A syncRun takes jobs from discovery to the report.
type syncRun struct {
	c    *cli.Context
	t    *terminal.Terminal
	jobs []*source.Job
	// afterwards, if set, runs once what was found has been written.
	afterwards func() error
	// pause hides the progress view while something else uses the terminal.
	pause func() (resume func())
}

func (r *syncRun) surroundings() source.Surroundings {
	in := source.Surroundings{Targets: r.t.Files, Stdin: os.Stdin, Stderr: pausing{r}}
	in.Command, _ = source.Self()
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
	nothing := found.Answered == 0 && len(found.Failures) > 0 || len(found.Failures) > 0 && found.FailedScopes == 0 && found.Clusters == 0 && len(result.Writes) == 0
	if nothing && !wantsJSON(c) {
		return exitError{code: exitFailed}
	}
	// In JSON, "current" must tell where the switch has led.
	var switched error
	if wantsJSON(c) {
		switched = arrive(c, r.t, &result)
	}
	o := outcomeOf(c, result)
	if err := showAs(c, r.t, o, struct {
		outcome
		source.Report
	}{o, found}); err != nil {
		return err
	}
	if !wantsJSON(c) {
		switched = arrive(c, r.t, &result)
	}
	switch {
	case nothing:
		return exitError{code: exitFailed}
	case switched == nil && len(found.Failures) > 0:
		return exitError{code: exitPartial}
	}
	return cmp.Or(switched, refusals(result.Changes))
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
		return cmp.Or(p.Sync(before, batches...), oneToUse(c, p), settleCurrent(c, r.t, p))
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
