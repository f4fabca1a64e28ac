package tui

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

// A driver works a picker's model by keys, with no terminal.
type driver struct {
	*model
	t testing.TB
	// answers are the refreshes that have not been delivered yet.
	answers []tea.Cmd
}

func drive(t testing.TB, p Picker, width, height int) *driver {
	d := &driver{model: newModel(t.Context(), p, size{width, height}), t: t}
	t.Cleanup(d.close)
	d.openContexts()
	return d
}

// press types a script, in which keys are named as in "eu<down><alt+b>".
func (d *driver) press(script string) *driver {
	d.t.Helper()
	for script != "" {
		typed, rest, _ := strings.Cut(script, "<")
		for _, r := range typed {
			d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
		var name string
		if name, script, _ = strings.Cut(rest, ">"); name != "" {
			d.send(namedKey(d.t, name))
		}
	}
	return d
}

func namedKey(t testing.TB, name string) tea.KeyMsg {
	t.Helper()
	bare, alt := strings.CutPrefix(name, "alt+")
	if alt && len(bare) == 1 {
		return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(bare), Alt: true}
	}
	for k := tea.KeyF20; k <= tea.KeyBackspace; k++ {
		if k.String() == bare {
			return tea.KeyMsg{Type: k, Alt: alt}
		}
	}
	t.Fatalf("no key is named %q", name)
	return tea.KeyMsg{}
}

// send draws after each message, as Bubble Tea does: scrolling depends on it.
func (d *driver) send(msg tea.Msg) {
	if cmd := d.update(msg); cmd != nil && !d.done {
		d.answers = append(d.answers, cmd)
	}
	d.frame(today)
}

func (d *driver) resize(width, height int) { d.send(tea.WindowSizeMsg{Width: width, Height: height}) }

// answer lets every refresh that has begun come back.
func (d *driver) answer() *driver {
	for _, cmd := range d.answers {
		d.send(cmd())
	}
	d.answers = nil
	return d
}

// styled returns the frame with its escape sequences.
func (d *driver) styled() string { return strings.Join(d.frame(today).lines, "\n") }

// text returns the frame as a terminal would show it on a given day.
func (d *driver) text(now time.Time) string { return plain(d.frame(now)) }

func plain(f frame) string {
	lines := make([]string, len(f.lines))
	for i, line := range f.lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n")
}

func (d *driver) names() []string {
	var names []string
	for _, it := range d.list().shown {
		names = append(names, it.name)
	}
	return names
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := udiff.Unified(path, "now", string(want), got+"\n"); diff != "" {
		t.Errorf("the screen changed; if that is meant, run \"go test ./tui -update\"\n%s", diff)
	}
}
