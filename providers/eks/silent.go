package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptrace"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"kcm/internal/aws/awsauth"
	"kcm/internal/host/stamp"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// silenceMemory is how long later syncs leave out a region that did not answer.
const silenceMemory = 24 * time.Hour

// guessPatience is how much longer than the slowest other region a guessed one may take.
const guessPatience = 3 * time.Second

// errOverdue ends a call to a guessed region when [guessPatience] has passed.
var errOverdue = errors.New("the other regions answered long before")

// errSilent stands in for the answer of a region that gives none.
var errSilent = errors.New("the region does not answer")

// silentRegions is the cache of when regions last failed to answer.
type silentRegions struct {
	// Route is a digest of the proxy and the endpoints, since another may get through.
	Route string               `json:"route"`
	Since map[string]time.Time `json:"since"`
}

var silentFormat = stored.Format[silentRegions]{Version: 1}

func silentFile() string { return filepath.Join(xdg.Cache(), "silent-regions.json") }

// A regionWatch lets one call find out for all accounts whether a region answers.
type regionWatch struct {
	remembered silentRegions

	mu     sync.Mutex
	probes map[string]*probe
	// skipped holds the regions that were left out for their earlier silence.
	skipped map[string]bool
	// took holds how long each region took to give its first byte.
	took map[string]time.Duration
}

// A probe is the first call to a region.
type probe struct {
	done chan struct{}
	// silence is set before done is closed, if the call got no answer. overdue means
	// that it was not given its full time.
	silence error
	overdue bool
	// scopes are those that the silence cost. expected means that one of them is
	// more than a guess.
	scopes   []string
	expected bool
}

func newRegionWatch() *regionWatch {
	var route []string
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_EKS", "AWS_USE_DUALSTACK_ENDPOINT"} {
		route = append(route, os.Getenv(name))
	}
	remembered := silentRegions{Route: stamp.Digest(route...), Since: map[string]time.Time{}}
	saved, _ := silentFormat.Read(silentFile()) // Without it, every region is tried.
	for region, since := range saved.Since {
		if age := time.Since(since); saved.Route == remembered.Route && age >= 0 && age < silenceMemory {
			remembered.Since[region] = since
		}
	}
	return &regionWatch{remembered: remembered, probes: map[string]*probe{}, skipped: map[string]bool{}, took: map[string]time.Duration{}}
}

func (w *regionWatch) wasSilent(region string) bool {
	_, silent := w.remembered.Since[region]
	return silent
}

// skips reports whether a region was silent lately, and notes that it is left out.
func (w *regionWatch) skips(region string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wasSilent(region) {
		w.skipped[region] = true
	}
	return w.skipped[region]
}

// call makes a call to a region. The first one goes alone. If that gets no answer,
// it and all the others return errSilent.
func (w *regionWatch) call(ctx context.Context, in region, call func() error) error {
	w.mu.Lock()
	p, started := w.probes[in.name]
	// A region that is more than a guess gets its full time, though a guess gave up on it.
	if !started || !in.guessed && p.overdue {
		next := &probe{done: make(chan struct{})}
		if started {
			next.scopes = p.scopes
		}
		p, started, w.probes[in.name] = next, false, next
	}
	w.mu.Unlock()

	if !started {
		defer close(p.done)
		err := call()
		if _, unanswered := errors.AsType[*url.Error](err); !unanswered && !errors.Is(err, errOverdue) || ctx.Err() != nil {
			return err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		p.silence, p.overdue = awsauth.Explain(err), errors.Is(err, errOverdue)
		return errSilent
	}
	<-p.done // The first call ends with ctx.
	switch {
	case p.overdue && !in.guessed:
		return w.call(ctx, in, call)
	case p.silence != nil:
		return errSilent
	}
	return call()
}

// timed makes a call, and notes when its answer begins. A call to a guessed region
// that has yet to answer ends with errOverdue, once the others are well ahead.
func (w *regionWatch) timed(ctx context.Context, in region, call func(context.Context) error) error {
	start := time.Now()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if in.guessed {
		go func() {
			for ctx.Err() == nil && !w.isOverdue(in.name, time.Since(start)) {
				time.Sleep(guessPatience / 30)
			}
			giveUp(errOverdue)
		}()
	}
	err := call(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if _, answered := w.took[in.name]; !answered {
			w.took[in.name] = time.Since(start)
		}
	}}))
	if err != nil && errors.Is(context.Cause(ctx), errOverdue) {
		return errOverdue
	}
	return err
}

func (w *regionWatch) isOverdue(region string, waited time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, answered := w.took[region]
	return !answered && len(w.took) > 0 && waited > slices.Max(slices.Collect(maps.Values(w.took)))+guessPatience
}

// missed notes a scope whose listing gave errSilent.
func (w *regionWatch) missed(scope string, in region) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.probes[in.name]
	p.scopes = append(p.scopes, scope)
	p.expected = p.expected || !in.guessed
}

// finish remembers the silent regions, and returns what to say about them. Every
// call must have ended.
func (w *regionWatch) finish() []merge.Listing {
	var listings []merge.Listing
	var guesses []string
	var cause error
	for _, region := range slices.Sorted(maps.Keys(w.probes)) {
		switch p := w.probes[region]; {
		case p.silence == nil && len(p.scopes) == 0:
		case p.expected:
			listings = append(listings, p.failure(region))
		default:
			guesses, cause = append(guesses, region), cmp.Or(p.silence, errOverdue)
		}
	}
	if len(guesses) > 0 {
		listings = append(listings, merge.Listing{Warning: fmt.Sprintf(
			"did not search %s, which gave no answer and may not be enabled: %v", text.List(guesses, 5), cause)})
	}
	if len(w.skipped) > 0 {
		listings = append(listings, merge.Listing{Warning: fmt.Sprintf(
			"did not search %s, which gave no answer within the last day; --region tries it now, and --exclude-region leaves it out",
			text.List(slices.Sorted(maps.Keys(w.skipped)), 5))})
	}
	w.save()
	return listings
}

func (p *probe) failure(region string) merge.Listing {
	scopes := distinct(p.scopes)
	l := merge.Listing{Scope: region, Err: fmt.Errorf("%w, in %s: %w", errSilent, text.Count(len(scopes), "account"), p.silence)}
	if len(scopes) == 1 {
		l.Scope, l.Err = scopes[0], fmt.Errorf("%w: %w", errSilent, p.silence)
	}
	l.Err = hint.With(l.Err, "%s; to leave the region out, use --exclude-region %s", hint.Of(p.silence), region)
	return l
}

func (w *regionWatch) save() {
	since := maps.Clone(w.remembered.Since)
	online := false
	for region, p := range w.probes {
		if p.silence == nil {
			online = true
			delete(since, region)
		} else {
			since[region] = time.Now()
		}
	}
	// If no region answers, the fault is likely this machine's.
	if online && !maps.Equal(since, w.remembered.Since) {
		_ = silentFormat.SaveUnflushed(silentFile(), silentRegions{w.remembered.Route, since}) // It only saves time.
	}
}
