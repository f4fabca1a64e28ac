package tui

import (
	"io"
	"os"
	"slices"
	"strings"

	"kcm/internal/text/columns"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// A theme uses only the terminal's own colours, which suit any background, so
// the terminal is never asked for its own. Under NO_COLOR it keeps bold, faint,
// underline and reverse video.
type theme struct {
	plain, strong, faint       lipgloss.Style
	accent, good, warn, danger lipgloss.Style
	// Lip Gloss underlines rune by rune, which would split joined characters.
	match termenv.Style
}

func newTheme() *theme {
	r := lipgloss.NewRenderer(io.Discard)
	r.SetColorProfile(termenv.ANSI)
	r.SetHasDarkBackground(true)
	plain := r.NewStyle()
	t := &theme{
		plain: plain, strong: plain.Bold(true), faint: plain.Faint(true),
		accent: plain, good: plain, warn: plain, danger: plain,
		match: termenv.ANSI.String().Bold().Underline(),
	}
	if os.Getenv("NO_COLOR") == "" {
		t.danger = plain.Foreground(lipgloss.ANSIColor(1))
		t.good = plain.Foreground(lipgloss.ANSIColor(2))
		t.warn = plain.Foreground(lipgloss.ANSIColor(3))
		t.accent = plain.Foreground(lipgloss.ANSIColor(6))
		t.match = t.match.Foreground(termenv.ANSICyan)
	}
	return t
}

const ellipsis = columns.Ellipsis

func width(s string) int                { return columns.Width(s) }
func clip(s string, n int) string       { return columns.Clip(s, n) }
func clipMiddle(s string, n int) string { return columns.ClipMiddle(s, n) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// pad makes s exactly n cells wide.
func pad(s string, n int) string {
	s = clip(s, n)
	return s + spaces(n-width(s))
}

// spread puts right at the end of n cells, if left leaves room for it.
func spread(left, right string, n int) string {
	gap := n - width(left) - width(right)
	if right == "" || gap < 2 {
		return clip(left, n)
	}
	return left + spaces(gap) + right
}

// paint renders s in base, and its marked bytes as a match.
func (t *theme) paint(s string, marks []bool, base lipgloss.Style) string {
	if s == "" {
		return ""
	}
	if marks == nil {
		return base.Render(s)
	}
	var b strings.Builder
	for start, end := 0, 0; start < len(s); start = end {
		for end < len(s) && marks[end] == marks[start] {
			end++
		}
		if marks[start] {
			b.WriteString(t.match.Styled(s[start:end]))
		} else {
			b.WriteString(base.Render(s[start:end]))
		}
	}
	return b.String()
}

// bar shows s, which may be styled, on a band of colour. Reverse video makes the
// text the terminal's background colour, which is legible in any palette.
func bar(colour lipgloss.Style, s string) string {
	const reset = termenv.CSI + termenv.ResetSeq + "m"
	on, _, _ := strings.Cut(colour.Reverse(true).Render("x"), "x")
	return on + strings.ReplaceAll(s, reset, reset+on) + reset
}

// join puts a dot between the parts that are not empty.
func (t *theme) join(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(s string) bool { return s == "" })
	return strings.Join(parts, t.faint.Render(" · "))
}
