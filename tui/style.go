package tui

import (
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
)

// A theme uses only the terminal's own colours, which suit any background, so
// the terminal is never asked for its own. Under NO_COLOR it keeps bold, faint
// and underline.
type theme struct {
	plain, strong, faint       lipgloss.Style
	accent, good, warn, danger lipgloss.Style
	match                      lipgloss.Style
}

func newTheme() *theme {
	r := lipgloss.NewRenderer(io.Discard)
	r.SetColorProfile(termenv.ANSI)
	r.SetHasDarkBackground(true)
	plain := r.NewStyle()
	t := &theme{
		plain: plain, strong: plain.Bold(true), faint: plain.Faint(true),
		accent: plain, good: plain, warn: plain, danger: plain,
		match: plain.Bold(true).Underline(true),
	}
	if os.Getenv("NO_COLOR") == "" {
		t.danger = plain.Foreground(lipgloss.ANSIColor(1))
		t.good = plain.Foreground(lipgloss.ANSIColor(2))
		t.warn = plain.Foreground(lipgloss.ANSIColor(3))
		t.accent = plain.Foreground(lipgloss.ANSIColor(6))
		t.match = t.match.Foreground(lipgloss.ANSIColor(6))
	}
	return t
}

const ellipsis = "…"

func width(s string) int { return ansi.StringWidth(s) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// clip shortens s, which may be styled, to at most n cells.
func clip(s string, n int) string { return ansi.Truncate(s, n, ellipsis) }

// pad makes s exactly n cells wide.
func pad(s string, n int) string {
	s = clip(s, n)
	return s + spaces(n-width(s))
}
