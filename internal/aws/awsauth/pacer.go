package awsauth

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Each good answer raises a pacer's rate by speedUp, and each throttled one lowers
// it by slowDown. The two balance when a quarter of the calls are throttled, which
// keeps the service's limit in full use. A smaller share would not do: throttling
// that others cause, at any rate of ours, would then slow a sync to a crawl.
const speedUp, slowDown = 1.01, 0.97

// These rates are in calls a second.
const (
	slowestRate = 1
	// leastFirstRate is the limit that Identity Center is reported to have.
	leastFirstRate = 20
	// Above freeRate, calls are no longer spaced.
	freeRate = 2000
)

// pacerPatience is how long a service may throttle every call before they all fail.
const pacerPatience = time.Minute

// A pacer spaces the calls that share one rate limit, and learns that limit from
// the answers. Until a call is throttled, it delays nothing.
type pacer struct {
	// turn is held by the call that goes next. The others queue for it in order.
	turn chan struct{}

	mu sync.Mutex
	// rate is zero while calls are not spaced.
	rate        float64
	spacedSince time.Time
	// sent holds the times of the last second's calls, and the latest in any case.
	sent []time.Time
	// streak counts the throttled answers since the last other one.
	streak         int
	throttledSince time.Time
	// gaveUp is the answer to every call once patience has run out.
	gaveUp error
}

func newPacer() *pacer { return &pacer{turn: make(chan struct{}, 1)} }

// run makes a call in its turn, and again for as long as it is throttled while
// others get through.
func (p *pacer) run(ctx context.Context, call func() error) error {
	for attempt := 1; ; attempt++ {
		if err := p.awaitTurn(ctx); err != nil {
			return err
		}
		err := call()
		streak := p.learn(err)
		if !throttled(err) {
			return err
		}
		// Other processes share the limit and not the pacer, so a call also backs
		// off while none of this process's gets through.
		if err := sleep(ctx, backoff(min(attempt, streak))); err != nil {
			return err
		}
	}
}

func (p *pacer) awaitTurn(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		wait, err := p.admit()
		if wait <= 0 {
			return err
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// admit counts a call as sent, or says how long it has to wait.
func (p *pacer) admit() (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gaveUp != nil {
		return 0, p.gaveUp
	}
	now := time.Now()
	if p.rate > 0 {
		due := p.sent[len(p.sent)-1].Add(time.Duration(float64(time.Second) / p.rate))
		if now.Before(due) {
			return due.Sub(now), nil
		}
	}
	p.sent = append(p.sent, now)
	p.sent = p.sent[slices.IndexFunc(p.sent, func(t time.Time) bool { return now.Sub(t) < time.Second }):]
	return 0, nil
}

// learn adjusts the rate to an answer.
func (p *pacer) learn(answer error) (streak int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !throttled(answer) {
		p.streak = 0
		p.rate *= speedUp
		if p.rate > freeRate {
			p.rate = 0
		}
		return 0
	}
	if p.rate == 0 {
		p.rate, p.spacedSince = float64(len(p.sent)), time.Now()
	}
	p.rate = max(p.rate*slowDown, slowestRate)
	if time.Since(p.spacedSince) < time.Second {
		// The first answers are to calls that went all at once, and say little of the limit.
		p.rate = max(p.rate, leastFirstRate)
	}
	p.streak++
	if p.streak == 1 {
		p.throttledSince = time.Now()
	}
	if time.Since(p.throttledSince) > pacerPatience {
		p.gaveUp = answer
	}
	return p.streak
}
