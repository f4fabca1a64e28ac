//go:build unix

package fanout

import (
	"io"
	"strings"
	"testing"
	"time"
)

func setPatience(t *testing.T, d time.Duration) {
	usual := patience
	patience = d
	t.Cleanup(func() { patience = usual })
}

// A watcher closes something once a text has been written to it.
type watcher struct {
	text    string
	written strings.Builder
	end     io.Closer
}

func (w *watcher) Write(b []byte) (int, error) {
	if w.written.Write(b); strings.Contains(w.written.String(), w.text) {
		return len(b), w.end.Close()
	}
	return len(b), nil
}

// runUntil streams standard error, and ends the jobs' input once a text has come there.
func runUntil(text string, jobs []Job) (streamed string, results []Result) {
	input, end := io.Pipe()
	w := &watcher{text: text, end: end}
	stream := &Stream{w, func(name string) string { return name + "|" }}
	results = Run(jobs, Options{Parallel: len(jobs), Stdin: input, Stderr: stream, Timeout: time.Minute})
	return w.written.String(), results
}

func TestOnlyAFailuresLastWordsAreKeptFromTheStream(t *testing.T) {
	setPatience(t, time.Hour)
	streamed, results := runUntil("", scripts("echo note >&2", "printf down >&2; exit 1"))
	if streamed != "a|note\n" || results[0].Stderr != "" || results[1].Stderr != "down\n" {
		t.Errorf("streamed %q, and kept %+v", streamed, results)
	}
}

func TestAPromptIsShownWhileItsCommandWaits(t *testing.T) {
	setPatience(t, time.Millisecond)
	if streamed, results := runUntil("log in", scripts("echo log in >&2; cat")); streamed != "a|log in\n" || results[0].TimedOut {
		t.Errorf("streamed %q, and kept %+v", streamed, results)
	}
}

func TestAFailureIsShownOnceWhileAnotherCommandGoesOn(t *testing.T) {
	setPatience(t, 20*time.Millisecond)
	streamed, results := runUntil("down", scripts("echo down >&2; exit 1", "cat"))
	if streamed != "a|down\n" || results[0].Stderr != "" || results[1].TimedOut {
		t.Errorf("streamed %q, and kept %+v", streamed, results)
	}
}
