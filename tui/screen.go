package tui

import (
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// A frame is one picture. The cursor rests on its first line.
type frame struct {
	lines  []string
	cursor int
}

// A screen draws frames inline, from the cursor's line down.
//
// Bubble Tea's renderer waits for its next tick, and finds the top of a frame
// by counting lines up from the bottom, which leaves debris once a narrowed
// terminal has rewrapped them. A screen draws at once and keeps the cursor on
// the top line, which needs no counting.
type screen struct {
	out   io.Writer
	shown frame
}

// draw writes the lines that changed. They must fit the terminal.
func (s *screen) draw(f frame) {
	old := s.shown.lines
	var b strings.Builder
	changed := f.cursor != s.shown.cursor || len(f.lines) != len(old)
	// Terminals disagree on the width of some characters. With wrapping off, a
	// line that comes out too long is cut instead of moving the rest down.
	b.WriteString(ansi.HideCursor + ansi.ResetModeAutoWrap + "\r")
	if len(old) == 0 {
		b.WriteString(ansi.EraseLineRight)
	}
	for i, line := range f.lines {
		if i > 0 {
			b.WriteString("\r\n")
		}
		if i >= len(old) || line != old[i] {
			b.WriteString(line + ansi.EraseLineRight)
			changed = true
		}
		if i == 0 && len(old) == 0 {
			// Not from the first column: in the top left corner, tmux would copy
			// the whole screen to its history first.
			b.WriteString(ansi.EraseScreenBelow)
		}
	}
	if !changed {
		return
	}
	below := len(f.lines) - 1
	if len(f.lines) < len(old) {
		b.WriteString("\r\n" + ansi.EraseScreenBelow)
		below++
	}
	if below > 0 {
		b.WriteString(ansi.CursorUp(below))
	}
	b.WriteString(ansi.CursorHorizontalAbsolute(f.cursor+1) + ansi.SetModeAutoWrap + ansi.ShowCursor)
	s.write(b.String())
	s.shown = f
}

// erase removes the frame and leaves the cursor where the frame began.
func (s *screen) erase() {
	if len(s.shown.lines) > 0 {
		s.write("\r" + ansi.CursorForward(1) + ansi.EraseScreenBelow + "\r" + ansi.EraseLineRight)
	}
	s.shown = frame{}
}

// write ignores errors: a terminal that is gone ends the input too, and a
// picture that cannot be drawn is no reason to fail a sync.
func (s *screen) write(text string) {
	_, _ = io.WriteString(s.out, text)
}

// terminal returns w as a file if it is a terminal that can move its cursor.
func terminal(w io.Writer) (*os.File, bool) {
	f, ok := w.(*os.File)
	return f, ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(f)
}

// A size is a terminal's, in cells.
type size struct{ width, height int }

func sizeOf(f *os.File) size {
	width, height, _ := term.GetSize(int(f.Fd()))
	return size{width, height}.orDefault()
}

// orDefault covers serial lines and new pseudo-terminals, which report 0 by 0.
func (s size) orDefault() size {
	if s.width <= 0 || s.height <= 0 {
		return size{80, 24}
	}
	return s
}

// usable is the width to draw in. The last column stays empty, because
// terminals disagree on where the cursor is after writing there.
func (s size) usable() int { return max(s.width-1, 1) }
