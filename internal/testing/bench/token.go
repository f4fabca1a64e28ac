//go:build unix

package main

import (
	"os/exec"
	"strings"

	"kcm/internal/testing/testenv"
)

func (b *bench) tokens() {
	heading("A token, warm", "Peer", "kcm", "`kcm --version`", "The peer", "Times faster", "kcm's peak memory")
	b.within(func(env *testenv.Env) {
		run := func(text string) trial {
			words := strings.Fields(text)
			return func(int) *exec.Cmd { return env.Command(words[0], words[1:]...) }
		}
		kcm := run("kcm token eks --cluster-name api --region eu-west-1")
		for _, p := range []struct {
			name, args string
		}{{"aws-iam-authenticator", " token -i api --region eu-west-1"}, {"aws", " eks get-token --cluster-name api --region eu-west-1"}} {
			times := b.race(kcm, b.peer(p.name, run(p.name+p.args)), run("kcm --version"))
			line(p.name, span(times[0]), span(times[2]), span(times[1]), ratio(times[1], times[0]), megabytes(b.peakOfSecond(kcm)))
		}
	})
}
