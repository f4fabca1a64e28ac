//go:build unix

package main

import (
	"fmt"
	"strings"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// A load is one sync into an empty kubeconfig.
type load struct {
	fleet    standin.Fleet
	latency  time.Duration
	throttle float64
}

// sync returns the median time of a few runs, and their highest memory.
func (b *bench) sync(l load, runs int) (took time.Duration, memory float64) {
	var times []time.Duration
	for run := range runs {
		b.within(func(env *testenv.Env) {
			_, err := env.AWS.AddFleet(l.fleet, env.Home)
			must(err)
			env.AWS.SetLatency(l.latency)
			env.AWS.SetThrottle(l.throttle, uint64(run))
			cmd := env.Command("kcm", "sync", "eks")
			if l.fleet.Accounts > 1 {
				cmd.Args = append(cmd.Args, "--sso-session", standin.FleetSession)
			}
			start := time.Now()
			memory = max(memory, b.peak(cmd))
			times = append(times, time.Since(start))
			if n := strings.Count(output(env.Command("kcm", "ls", "-o", "name")), "\n"); n != l.fleet.Clusters {
				must(fmt.Errorf("the sync wrote %d contexts of %d", n, l.fleet.Clusters))
			}
		})
	}
	return median(times), memory
}

func (b *bench) syncing() {
	const latency = 100 * time.Millisecond
	heading("Syncing 17 regions into an empty file", "Accounts", "Clusters", "Each call", "Time", "Peak memory")
	row := func(l load, runs int) {
		took, memory := b.sync(l, runs)
		call := fmt.Sprint(l.latency.Milliseconds(), " ms")
		if l.throttle > 0 {
			call += fmt.Sprintf(", %.0f%% throttled", l.throttle*100)
		}
		line(fmt.Sprint(l.fleet.Accounts), fmt.Sprint(l.fleet.Clusters), call, span(took), megabytes(memory))
	}
	row(load{fleet: standin.Fleet{Accounts: 1, Clusters: 50}, latency: latency}, 5)
	row(load{fleet: standin.Fleet{Accounts: 1, Clusters: 200}}, 5)
	row(load{fleet: standin.Fleet{Accounts: 1, Clusters: 2000}}, 5)
	row(load{fleet: standin.Fleet{Accounts: 1, Clusters: 20000}}, 1)
	row(load{fleet: standin.Fleet{Accounts: 40, Clusters: 150}, latency: latency}, 5)
	large := standin.Fleet{Accounts: 400, Clusters: 1500}
	row(load{fleet: large, latency: latency}, 3)
	row(load{fleet: large, latency: latency, throttle: 0.2}, 1)
}
