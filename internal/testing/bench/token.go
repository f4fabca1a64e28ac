//go:build unix

package main

import (
	"os/exec"
	"strings"

	"kcm/internal/testing/testenv"
)

func (b *bench) tokens() {
	heading("A token, warm", "Peer", "kcm", "`kcm --version`", "The peer", "Times faster", "Goal", "kcm's peak memory")
	b.within(func(env *testenv.Env) {
		run := func(text string) trial {
			words := strings.Fields(text)
			return func(int) *exec.Cmd { return env.Command(words[0], words[1:]...) }
		}
		kcm := run("kcm token eks --cluster-name api --region eu-west-1")
		for _, p := range []struct {
			name, args string
			goal       float64
		}{{"aws-iam-authenticator", " token -i api --region eu-west-1", 5}, {"aws", " eks get-token --cluster-name api --region eu-west-1", 40}} {
			times := b.race(kcm, b.peer(p.name, run(p.name+p.args)), run("kcm --version"))
			ratio, verdict := faster(times[0], times[1], p.goal)
			line(p.name, span(times[0]), span(times[2]), span(times[1]), ratio, verdict, megabytes(b.peakOfSecond(kcm)))
		}
	})
}
