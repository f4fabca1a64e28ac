package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"kcm/internal/text"
	"kcm/internal/text/columns"
)

// widthOf returns the width of f in cells, or zero if it is not a terminal that tells.
func widthOf(f *os.File) int {
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// A statusLine is a line of progress on standard error, which stays below all other
// output and leaves nothing behind. Without a terminal it shows nothing.
type statusLine struct {
	enabled bool

	mu    sync.Mutex
	shown string
}

func newStatusLine(wanted bool) *statusLine {
	return &statusLine{enabled: wanted && isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"}
}

const eraseLine = "\r" + ansi.EraseLineRight

func (s *statusLine) show(status string) {
	if !s.enabled {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	const usualWidth = 80
	room := cmp.Or(widthOf(os.Stderr), usualWidth) - 1
	s.shown = painter(os.Stderr)(faint, columns.Clip("kcm: "+text.Safe(status), room))
	fmt.Fprint(os.Stderr, eraseLine+s.shown)
}

func (s *statusLine) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown != "" {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	s.shown = ""
}

// above returns a writer of whole lines to out, which keeps the status below them.
func (s *statusLine) above(out io.Writer) io.Writer { return aboveStatus{s, out} }

type aboveStatus struct {
	status *statusLine
	out    io.Writer
}

func (w aboveStatus) Write(lines []byte) (int, error) {
	w.status.mu.Lock()
	defer w.status.mu.Unlock()
	if w.status.shown != "" {
		fmt.Fprint(os.Stderr, eraseLine)
		defer fmt.Fprint(os.Stderr, w.status.shown)
	}
	return w.out.Write(lines)
}
