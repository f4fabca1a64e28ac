package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kcm/internal/aws/awsauth"
	"kcm/internal/settings"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Sync takes jobs from discovery to the kubeconfig, as one revision.
type Sync struct {
	Jobs []*Job
	// Paused names the saved sources that were left out.
	Paused []string
	// Inherited are the exclusions that a source which is saved again has kept.
	Inherited []settings.Glob

	Force, DryRun bool
	// Background says that nobody watches, so no context becomes current.
	Background bool

	// unsaved is what to save under the name of the one job, if it finds anything.
	unsaved *settings.Source
	// command and hopRule are as in [tunnel.Policy].
	command string
	hopRule func(merge.Context) string
}

// One returns the sync of a source from the command line. If saveAs is not empty,
// running it also saves the source under that name.
func One(all *settings.Settings, s settings.Source, saveAs string, in Environment) (*Sync, error) {
	sync := &Sync{command: in.Command, hopRule: HopRule(all)}
	if saveAs != "" {
		if earlier := all.Sources[saveAs]; earlier.Provider == s.Provider {
			sync.Inherited = without(earlier.Exclude, s.Exclude)
			s.Exclude = slices.Concat(earlier.Exclude, without(s.Exclude, earlier.Exclude))
		}
		saved, err := portable(s, in)
		if err != nil {
			return nil, err
		}
		sync.unsaved = &saved
	}
	in.typed = true
	job := NewJob(saveAs, s, in)
	sync.Jobs = []*Job{job}
	return sync, job.Err
}

func without(globs, others []settings.Glob) []settings.Glob {
	return slices.DeleteFunc(slices.Clone(globs), func(g settings.Glob) bool { return slices.Contains(others, g) })
}

// Saved returns the sync of the named sources, or of all that are not paused.
// amend can change each source for this run.
func Saved(all *settings.Settings, names []string, amend func(*settings.Source), in Environment) (*Sync, error) {
	chosen := len(names) > 0
	if !chosen {
		names = all.Sources.Names()
	}
	if len(names) == 0 {
		err := errors.New("there are no saved sources")
		return nil, hint.With(err, `name a provider, as in "kcm sync eks", and add "--save NAME" to keep it`)
	}
	sync := &Sync{command: in.Command, hopRule: HopRule(all)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		s, err := all.Need(name)
		switch {
		case err != nil:
			return nil, err
		case s.Paused && chosen:
			return nil, hint.With(fmt.Errorf("source %q is paused", name), `run "kcm source resume %s"`, text.Word(name))
		case s.Paused:
			sync.Paused = append(sync.Paused, name)
		default:
			amend(&s)
			sync.Jobs = append(sync.Jobs, NewJob(name, s, in))
		}
	}
	return sync, nil
}

// Titles returns what to call each job.
func (s *Sync) Titles() []string {
	var titles []string
	for _, j := range s.Jobs {
		titles = append(titles, cmp.Or(j.Name, j.Provider))
	}
	return titles
}

// Steps are the parts of a sync that belong to its caller.
type Steps struct {
	// Watch calls discover once, with a function that is shown each listing.
	Watch func(discover func(found func(merge.Listing)))
	// LogIn, if set, offers a login that discovery lacked, and reports whether it
	// was made. The jobs that needed it are then watched again.
	LogIn func(*awsauth.LoginNeeded) bool
	// Write applies a plan to the store.
	Write func(build func(*merge.Plan) error) (store.Result, error)
}

// An Outcome is what a sync found and did.
type Outcome struct {
	store.Result
	Report Report
	// SavedAs names the source that this run saved.
	SavedAs string
	// Unrecorded is why "kcm source ls" will not know of this run.
	Unrecorded error
}

// Run discovers, merges, saves the source if that was asked for, and records how
// each saved source went. Once ctx is cancelled it starts none of these.
func (s *Sync) Run(ctx context.Context, files *store.Store, steps Steps) (Outcome, error) {
	o, err := s.discoverAndMerge(ctx, files, steps)
	if ctx.Err() != nil {
		return o, ctx.Err()
	}
	if s.DryRun {
		return o, err
	}
	if s.unsaved != nil {
		if err != nil || o.Report.Answered == 0 {
			return o, err
		}
		if err := settings.SaveSource(ctx, s.Jobs[0].Name, *s.unsaved); err != nil {
			return o, err
		}
		o.SavedAs = s.Jobs[0].Name
	}
	for _, j := range s.Jobs {
		if j.Name != "" {
			o.Unrecorded = errors.Join(o.Unrecorded, j.record(o.Changes, err))
		}
	}
	return o, err
}

func (s *Sync) discoverAndMerge(ctx context.Context, files *store.Store, steps Steps) (Outcome, error) {
	before, err := files.Read()
	if err != nil {
		return Outcome{}, err
	}
	// A file that cannot take the result is found out before the wait.
	known, err := files.Contexts()
	if err != nil {
		return Outcome{}, err
	}
	steps.Watch(func(found func(merge.Listing)) { discover(ctx, s.Jobs, found) })
	if steps.LogIn != nil && !s.Background && ctx.Err() == nil {
		if again := logInAgain(s.Jobs, steps.LogIn); len(again) > 0 {
			steps.Watch(func(found func(merge.Listing)) { discover(ctx, again, found) })
		}
	}
	o := Outcome{Report: summarise(s.Jobs...)}
	o.Report.Warnings = append(o.Report.Warnings, leftovers(s.Jobs, known)...)
	if o.Report.Answered == 0 || ctx.Err() != nil {
		return o, ctx.Err()
	}
	o.Result, err = steps.Write(func(p *merge.Plan) error { return s.plan(p, before) })
	return o, err
}

func (s *Sync) plan(p *merge.Plan, before []merge.File) error {
	batches := make([]merge.Batch, len(s.Jobs))
	for i, j := range s.Jobs {
		batches[i] = j.batch()
		batches[i].Force = s.Force
	}
	hadCurrent := p.Current() != ""
	if err := p.Sync(before, batches...); err != nil {
		return err
	}
	if err := s.tunnelPolicy().Apply(p); err != nil {
		return err
	}
	// If a source failed, the one cluster that was added may not be the one that was meant.
	failed := slices.ContainsFunc(s.Jobs, func(j *Job) bool { return j.Err != nil })
	if !hadCurrent && p.Current() != "" && (s.Background || failed) {
		return p.Unset()
	}
	return nil
}
