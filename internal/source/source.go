// Package source holds the table of providers, [BuiltIn], and runs syncs: it turns
// a [settings.Source] into a provider, and filters and names what that finds.
package source

import (
	"context"
	"io"
	"sync"

	"kcm/internal/cluster/tunnel"
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/settings"
	"kcm/merge"
	"kcm/providers"
)

// An Environment is what providers need from the command.
type Environment struct {
	// Command is the path of kcm in exec blocks.
	Command string
	// Targets are the kubeconfig files, and Known their contexts.
	Targets []string
	Known   []merge.Context
	Stdin   io.Reader
	Stderr  io.Writer
	// MFA is nil if nobody can be asked.
	MFA func(serial string) (string, error)
	// AskSSH is nil likewise.
	AskSSH openssh.Asker

	// typed means that the source comes from the command line, not from the settings.
	typed bool
}

// A Job is one source's part in a sync.
type Job struct {
	// Name is empty for a source that is not saved.
	Name string
	settings.Source

	// Listings and Err are set by discovery.
	Listings []merge.Listing
	Err      error

	provider providers.Provider
	filter   *filter
}

// NewJob checks a source. It reads no file and makes no call. A job that fails the
// check can still be run, and fails alone.
func NewJob(name string, s settings.Source, in Environment) *Job {
	j := &Job{Name: name, Source: s}
	j.Err = j.prepare(in)
	return j
}

func (j *Job) prepare(in Environment) error {
	kind, err := kindOf(j.Source)
	if err != nil {
		return err
	}
	if j.filter, err = newFilter(j.Source); err != nil {
		return err
	}
	if err := tunnel.Check(j.Via); j.Via != "" && err != nil {
		return err
	}
	if j.provider, err = kind.build(j.Source, in); err != nil {
		return err
	}
	if p, ok := j.provider.(interface{ Validate() error }); ok {
		return p.Validate()
	}
	return nil
}

// discover runs the jobs in parallel, and calls found with each listing.
func discover(ctx context.Context, jobs []*Job, found func(merge.Listing)) {
	var all sync.WaitGroup
	for _, j := range jobs {
		if j.Err == nil {
			all.Go(func() { j.Listings, j.Err = providers.Collect(ctx, filtered{j, found}) })
		}
	}
	all.Wait()
}

// filtered is a job's provider with the job's filter on its listings.
type filtered struct {
	job *Job
	tap func(merge.Listing)
}

func (f filtered) Discover(ctx context.Context, found func(merge.Listing)) error {
	return f.job.provider.Discover(ctx, func(l merge.Listing) {
		l = f.job.filter.apply(l)
		for i := range l.Clusters {
			tunnel.AsFact(&l.Clusters[i])
		}
		f.tap(l)
		found(l)
	})
}

// batch returns what the job found, for a plan.
func (j *Job) batch() merge.Batch {
	// A provider that failed as a whole may have been wrong about its scopes too.
	return merge.Batch{Listings: j.Listings, Prune: j.Prune && j.Err == nil, Adopt: j.Adopt, Alias: j.Alias, UserAlias: j.UserAlias}
}
