package awsauth

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"
	"golang.org/x/time/rate"
)

var errThrottled = &smithy.GenericAPIError{Code: "TooManyRequestsException"}

// pace makes 1,200 calls of 100 ms each, 100 at a time, on a simulated clock.
func pace(allow func() bool) (took time.Duration, refused, failed int64) {
	p, start := newPacer(), time.Now()
	var refusals, failures atomic.Int64
	call := func() error {
		allowed := allow()
		time.Sleep(100 * time.Millisecond)
		if allowed {
			return nil
		}
		refusals.Add(1)
		return errThrottled
	}
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() {
			for range 12 {
				if p.run(context.Background(), call) != nil {
					failures.Add(1)
				}
			}
		})
	}
	callers.Wait()
	return time.Since(start), refusals.Load(), failures.Load()
}

// perSecond allows a number of calls in each second of the clock.
func perSecond(limit int) func() bool {
	var mu sync.Mutex
	counts := map[int64]int{}
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		counts[time.Now().Unix()]++
		return counts[time.Now().Unix()] <= limit
	}
}

func TestAPacerUsesTheLimitItMeets(t *testing.T) {
	for _, limit := range []int{2, 5, 20, 50} {
		for kind, allow := range map[string]func() bool{
			"bucket": rate.NewLimiter(rate.Limit(limit), limit).Allow, "small bucket": rate.NewLimiter(rate.Limit(limit), 2).Allow,
			"window": perSecond(limit),
		} {
			t.Run(fmt.Sprint(kind, limit), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					least := 1200 * time.Second / time.Duration(limit)
					took, refused, failed := pace(allow)
					if took > least*13/10 || refused > 600 || failed > 0 {
						t.Errorf("took %s where %s would do; %d throttled, %d failed", took, least, refused, failed)
					}
				})
			})
		}
	}
}

func TestAPacerDelaysNothingWithoutALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if took, _, _ := pace(func() bool { return true }); took != 1200*time.Millisecond {
			t.Errorf("took %s", took)
		}
	})
}

func TestAPacerKeepsGoingWhenOthersCauseTheThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		if took, _, failed := pace(func() bool { return calls.Add(1)%5 != 0 }); took > 30*time.Second || failed > 0 {
			t.Errorf("took %s; %d failed", took, failed)
		}
	})
}

func TestAPacerGivesUpWhenNothingGetsThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if took, _, failed := pace(func() bool { return false }); took > 70*time.Second || failed != 1200 {
			t.Errorf("took %s; %d failed", took, failed)
		}
	})
}
