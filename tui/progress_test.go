package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"kcm/internal/testing/testterm"
	"kcm/merge"
)

func listing(scope string, clusters int) merge.Listing {
	return merge.Listing{Provider: "eks", Scope: scope, Clusters: make([]merge.Cluster, clusters)}
}

func TestGoldenProgress(t *testing.T) {
	failure := errors.New("refused")
	denied, failed, partial := listing("111122223333/sa-east-1", 0), listing("444455556666/\x1b[2J", 0), listing("111122223333/eu-west-1", 1)
	denied.Err, denied.Denied, failed.Err = failure, true, failure
	partial.Skipped = []merge.Skip{{Err: failure}, {Reason: "status is CREATING"}}
	tally := tally{title: "Syncing eks", theme: newTheme()}
	for _, l := range []merge.Listing{listing("out of sight", 7), listing("111122223333/us-east-1", 3), listing("111122223333/us-west-2", 0), denied, failed, partial} {
		tally.add(l)
	}
	for _, s := range []size{{80, 24}, {40, 10}} {
		golden(t, fmt.Sprintf("progress-%dx%d.txt", s.width, s.height), plain(tally.frame(s, 0)))
	}
}

func TestProgressWritesNothingToAPipe(t *testing.T) {
	var out strings.Builder
	want := errors.New("the work's own")
	err := Progress(t.Context(), &out, "Syncing", func(found func(merge.Listing), pause func() func()) error {
		found(listing("a", 1))
		pause()()
		return want
	})
	if !errors.Is(err, want) || out.Len() > 0 {
		t.Errorf("got %v and %q", err, out.String())
	}
}

// wantErased checks that the view was erased after its last frame. It writes a
// line of its own, as a prompt or a report would.
func wantErased(t *testing.T, tty *testterm.Silent, line string) {
	t.Helper()
	fmt.Fprintln(tty.TTY, line)
	tty.Await(line)
	before, _, _ := strings.Cut(tty.Output(), line)
	if !strings.HasSuffix(before, ansi.EraseScreenBelow+"\r"+ansi.EraseLineRight) {
		t.Errorf("%q came after %q", line, before[max(len(before)-80, 0):])
	}
}

func TestProgressCountsFromManyGoroutinesAndErasesItself(t *testing.T) {
	t.Setenv("TERM", "xterm")
	tty := testterm.NewSilent(t, 80, 24)
	tty.Type("typed ahead\r")
	tty.Await("typed ahead")
	err := Progress(t.Context(), tty.TTY, "Syncing", func(found func(merge.Listing), _ func() func()) error {
		var workers sync.WaitGroup
		for i := range 20 {
			workers.Go(func() { found(listing(fmt.Sprint(i), 2)) })
		}
		workers.Wait()
		tty.Await("20 scopes · 40 clusters")
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	wantErased(t, tty, "the report")

	tty.Type("later\r")
	var first string
	if _, err := fmt.Fscan(tty.TTY, &first); err != nil || first != "typed" {
		t.Errorf("the input now begins with %q, %v", first, err)
	}
}

func TestProgressStaysAwayUntilEveryPauseEnds(t *testing.T) {
	t.Setenv("TERM", "xterm")
	tty := testterm.NewSilent(t, 80, 24)
	p := &progress{tty: tty.TTY, screen: screen{out: tty.TTY}, tally: tally{title: "Syncing", theme: newTheme()}}
	p.draw(0)
	first, second := p.pause(), p.pause()
	first()
	first()
	p.found(listing("a", 3))
	p.draw(0)
	wantErased(t, tty, "MFA code:")
	second()
	p.draw(0)
	tty.Await("1 scope · 3 clusters")
}

func TestProgressWaitsForWorkThatWasCancelled(t *testing.T) {
	t.Setenv("TERM", "xterm")
	tty := testterm.NewSilent(t, 80, 24)
	ctx, cancel := context.WithCancel(t.Context())
	err := Progress(ctx, tty.TTY, "Syncing", func(func(merge.Listing), func() func()) error {
		cancel()
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantErased(t, tty, "cancelled")
}
