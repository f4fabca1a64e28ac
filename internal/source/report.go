package source

import (
	"cmp"
	"errors"
	"slices"

	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Note is something to say about a scope or a cluster.
type Note struct {
	Source   string `json:"source,omitempty"`
	Provider string `json:"provider"`
	Scope    string `json:"scope,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
}

// A Report is all that discovery has to say beside the clusters.
type Report struct {
	// Skipped clusters are not ready. Denied scopes are closed by a policy.
	Skipped  []Note `json:"skipped"`
	Denied   []Note `json:"denied"`
	Warnings []Note `json:"warnings"`
	Failures []Note `json:"failures"`

	// Answered counts the scopes that were listed, and Clusters what they gave.
	Answered int `json:"-"`
	Clusters int `json:"-"`
	// FailedScopes counts the failures that are not about a single cluster.
	FailedScopes int `json:"-"`
}

// summarise returns the report of jobs that have run.
func summarise(jobs ...*Job) Report {
	r := Report{Skipped: []Note{}, Denied: []Note{}, Warnings: []Note{}, Failures: []Note{}}
	for _, j := range jobs {
		r.add(j)
	}
	return r
}

func (r *Report) add(j *Job) {
	note := func(scope, cluster string, err error) Note {
		return Note{j.Name, j.Provider, scope, cluster, err.Error(), hint.Of(err)}
	}
	if j.Err != nil {
		r.Failures = append(r.Failures, note("", "", j.Err))
		r.FailedScopes++
	}
	answered := slices.ContainsFunc(j.Listings, answers)
	for _, l := range j.Listings {
		if answers(l) {
			r.Answered++
		}
		r.Clusters += len(l.Clusters)
		switch {
		case l.Err == nil:
		case l.Denied && answered:
			r.Denied = append(r.Denied, note(l.Scope, "", l.Err))
		default:
			r.Failures = append(r.Failures, note(l.Scope, "", l.Err))
			r.FailedScopes++
		}
		if l.Warning != "" {
			r.Warnings = append(r.Warnings, note(l.Scope, "", errors.New(l.Warning)))
		}
		for _, skip := range l.Skipped {
			if skip.Err != nil {
				r.Failures = append(r.Failures, note(l.Scope, cmp.Or(skip.Name, skip.ID), skip.Err))
			} else {
				r.Skipped = append(r.Skipped, note(l.Scope, cmp.Or(skip.Name, skip.ID), errors.New(skip.Reason)))
			}
		}
	}
}

// AllFailed reports whether a sync has nothing to show but failures: no scope
// answered, or every cluster failed and nothing was written.
func (r Report) AllFailed(wrote bool) bool {
	return len(r.Failures) > 0 && (r.Answered == 0 || r.FailedScopes == 0 && r.Clusters == 0 && !wrote)
}

// answers tells a scope that was listed from a listing that only carries a warning or
// stale contexts.
func answers(l merge.Listing) bool {
	return len(l.Clusters) > 0 || l.Err == nil && (l.Complete || l.Warning == "" && len(l.Stale) == 0)
}
