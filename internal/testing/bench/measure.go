//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/testing/testenv"
)

// A trial readies one run, off the clock. A nil trial is a peer that is missing.
type trial func(round int) *exec.Cmd

// race runs the trials in turn, round after round, so that they share the machine's
// moods. It returns their median times. The first round is not counted.
func (b *bench) race(trials ...trial) []time.Duration {
	times := make([][]time.Duration, len(trials))
	for round, start := 0, time.Now(); round <= 3 || time.Since(start) < b.budget; round++ {
		for turn := range trials {
			// Whoever follows a slow program finds cold caches, so the order rotates.
			i := (turn + round) % len(trials)
			if round/len(trials)%2 == 1 {
				i = len(trials) - 1 - i
			}
			if trials[i] == nil {
				continue
			}
			if took := timed(trials[i](round)); round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	medians := make([]time.Duration, len(trials))
	for i := range times {
		medians[i] = median(times[i])
	}
	return medians
}

func timed(cmd *exec.Cmd) time.Duration {
	start := time.Now()
	if err := cmd.Run(); err != nil {
		again := testenv.Run(&exec.Cmd{Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir})
		must(fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, again.Stderr))
	}
	return time.Since(start)
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// output runs a command that must succeed.
func output(cmd *exec.Cmd) string {
	r := testenv.Run(cmd)
	if r.Code != 0 {
		must(fmt.Errorf("%s: %v", strings.Join(cmd.Args, " "), r))
	}
	return r.Stdout
}

// peak runs cmd and returns its peak memory in megabytes.
func (b *bench) peak(cmd *exec.Cmd) float64 {
	outer := exec.Command(b.dir+"/peak", append([]string{cmd.Path}, cmd.Args[1:]...)...)
	outer.Env, outer.Dir = cmd.Env, cmd.Dir
	size, err := strconv.ParseFloat(strings.TrimSpace(output(outer)), 64)
	must(err)
	return size / 1e6
}

// peer returns t if the program is there.
func (b *bench) peer(name string, t trial) trial {
	if !b.peers[name] {
		return nil
	}
	return t
}

func heading(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	line(columns...)
	line(slices.Repeat([]string{"---"}, len(columns))...)
}

func line(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func span(d time.Duration) string {
	switch {
	case d == 0:
		return "-"
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d >= 100*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func megabytes(size float64) string { return fmt.Sprintf("%.0f MB", size) }

// ratio says how many times b fits into a. A missing peer's time is zero.
func ratio(a, b time.Duration) string {
	if a == 0 || b == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", a.Seconds()/b.Seconds())
}
