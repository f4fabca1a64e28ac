package tui

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/bubbles/spinner"

	"kcm/internal/text"
	"kcm/merge"
)

// latestScopes is how many finished scopes the progress view lists.
const latestScopes = 5

// Progress runs work and returns its error. Until work returns or ctx ends, it
// shows on out what has been found; then it erases that. If out is not a
// terminal it shows nothing. It never reads input or changes a terminal's mode.
//
// Work calls found with each listing. To use the terminal itself, as for an MFA
// prompt, it calls pause, which erases the view until resume is called. Pauses
// may overlap, and all three functions may be called from any goroutine.
func Progress(ctx context.Context, out io.Writer, title string, work func(found func(merge.Listing), pause func() (resume func())) error) error {
	tty, ok := terminal(out)
	if !ok {
		return work(func(merge.Listing) {}, func() func() { return func() {} })
	}
	p := &progress{tty: tty, screen: screen{out: tty}, tally: tally{title: title, theme: newTheme()}}
	start := time.Now()
	p.draw(0)

	ctx, stop := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	defer drawing.Wait()
	defer stop()
	drawing.Go(func() {
		tick := time.NewTicker(spinner.MiniDot.FPS)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				p.draw(time.Since(start))
			case <-ctx.Done():
				p.pause()
				return
			}
		}
	})
	return work(p.found, p.pause)
}

// A progress shares the terminal between the view and the work.
type progress struct {
	mu     sync.Mutex
	tty    *os.File
	screen screen
	size   size
	tally  tally
	pauses int
}

func (p *progress) found(l merge.Listing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tally.add(l)
}

func (p *progress) pause() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauses++
	p.screen.erase()
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pauses--
	})
}

func (p *progress) draw(elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pauses > 0 {
		return
	}
	if now := sizeOf(p.tty); now != p.size {
		p.size = now
		p.screen.erase()
	}
	p.screen.draw(p.tally.frame(p.size, elapsed))
}

// A tally is what the progress view knows.
type tally struct {
	title                      string
	theme                      *theme
	scopes, clusters, failures int
	latest                     []outcome
}

// An outcome is one scope's line.
type outcome struct{ mark, scope, result string }

func (t *tally) add(l merge.Listing) {
	failures := 0
	for _, s := range l.Skipped {
		if s.Err != nil {
			failures++
		}
	}
	th := t.theme
	o := outcome{scope: text.Safe(strings.TrimSpace(l.Provider + " " + l.Scope))}
	count := text.Count(len(l.Clusters), "cluster")
	switch {
	case l.Err != nil && l.Denied:
		o.mark, o.result = th.faint.Render("-"), th.faint.Render("denied")
	case l.Err != nil:
		failures++
		o.mark, o.result = th.danger.Render("✗"), th.danger.Render("failed")
	case failures > 0:
		o.mark, o.result = th.warn.Render("!"), count+", "+th.danger.Render(text.Count(failures, "failure"))
	case len(l.Clusters) == 0:
		o.mark, o.result = th.faint.Render("✓"), th.faint.Render("no clusters")
	default:
		o.mark, o.result = th.good.Render("✓"), count
	}
	t.scopes++
	t.clusters += len(l.Clusters)
	t.failures += failures
	t.latest = append(t.latest, o)
	t.latest = t.latest[max(len(t.latest)-latestScopes, 0):]
}

func (t *tally) frame(s size, elapsed time.Duration) frame {
	th, room := t.theme, s.usable()
	dot := th.faint.Render(" · ")
	counts := ""
	if t.scopes > 0 {
		counts = "  " + text.Count(t.scopes, "scope") + dot + text.Count(t.clusters, "cluster")
	}
	if t.failures > 0 {
		counts += dot + th.danger.Render(text.Count(t.failures, "failure"))
	}
	spin := spinner.MiniDot.Frames[int(elapsed/spinner.MiniDot.FPS)%len(spinner.MiniDot.Frames)]
	head := th.accent.Render(spin) + " " + th.strong.Render(text.Safe(t.title))
	lines := []string{head + counts}
	if width(lines[0]) >= room && counts != "" {
		lines = []string{head, counts}
	}

	scopeWidth, resultWidth := 0, 0
	for _, o := range t.latest {
		scopeWidth, resultWidth = max(scopeWidth, width(o.scope)), max(resultWidth, width(o.result))
	}
	scopeWidth = min(scopeWidth, max(room-resultWidth-6, room/2))
	for _, o := range t.latest {
		lines = append(lines, "  "+o.mark+" "+pad(clipMiddle(o.scope, scopeWidth), scopeWidth)+"  "+o.result)
	}
	lines = lines[:min(len(lines), s.height)]
	for i := range lines {
		lines[i] = clip(lines[i], room)
	}
	return frame{lines, min(width(lines[0])+1, room)}
}
