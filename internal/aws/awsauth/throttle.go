package awsauth

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	"github.com/aws/smithy-go/middleware"
)

const (
	// brokenAttempts is the default of max_attempts. throttledAttempts is counted
	// apart from it, and is for calls that no [pacer] watches.
	brokenAttempts, throttledAttempts = 3, 12
	firstPause, longestPause          = 100 * time.Millisecond, 5 * time.Second
)

// backoff returns how long to wait after an attempt, counting from 1.
func backoff(attempt int) time.Duration {
	pause := min(firstPause<<min(max(attempt-1, 0), 10), longestPause)
	return pause/2 + rand.N(pause/2)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// newRetryer repeats broken calls, and leaves throttled ones to
// [Loader.waitWhenThrottled]. It has no retry budget, which a large fleet would use up.
func newRetryer(configuredAttempts int) aws.Retryer {
	notThrottled := retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		if throttled(err) {
			return aws.FalseTernary
		}
		return aws.UnknownTernary
	})
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = cmp.Or(configuredAttempts, brokenAttempts)
		o.RateLimiter = ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{notThrottled}, o.Retryables...)
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
				return 0, err
			}
			return backoff(attempt), nil
		})
	})
}

// waitWhenThrottled is an option for every client. It starts a throttled call
// afresh after a pause, so that throttling does not use up max_attempts.
func (l *Loader) waitWhenThrottled(stack *middleware.Stack) error {
	handle := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
		out middleware.InitializeOutput, metadata middleware.Metadata, err error,
	) {
		call := func() error {
			out, metadata, err = next.HandleInitialize(ctx, in)
			return err
		}
		if awsmiddleware.GetServiceID(ctx) == sso.ServiceID {
			err = l.portalPacer(awsmiddleware.GetRegion(ctx)).run(ctx, call)
		} else {
			err = RepeatThrottled(ctx, call)
		}
		return out, metadata, err
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("WaitWhenThrottled", handle), middleware.After)
}

// RepeatThrottled makes a call again, after a growing pause, while AWS throttles it.
func RepeatThrottled(ctx context.Context, call func() error) error {
	for attempt := 1; ; attempt++ {
		err := call()
		if !throttled(err) || attempt == throttledAttempts {
			return err
		}
		if err := sleep(ctx, backoff(attempt)); err != nil {
			return err
		}
	}
}

// portalPacer returns the pacer of all the loader's calls to Identity Center in a region.
func (l *Loader) portalPacer(region string) *pacer {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pacers == nil {
		l.pacers = map[string]*pacer{}
	}
	if l.pacers[region] == nil {
		l.pacers[region] = newPacer()
	}
	return l.pacers[region]
}
