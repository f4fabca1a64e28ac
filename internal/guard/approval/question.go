// Package approval puts a held write to a person: on the terminal of the command that
// sent it where that is safe, and else in any terminal where "kcm approve" is open.
package approval

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kcm/internal/host/process"
	"kcm/internal/text"
)

const (
	// maxLines and maxWidth keep a question on one screen.
	maxLines, maxWidth = 18, 160
	pollInterval       = 20 * time.Millisecond
)

// Patience is after how long silence is a no.
var Patience = 2 * time.Minute

// A Question is one held write. It holds no Secret's value.
type Question struct {
	// Program is the command's name, and From says where it runs.
	Program string `json:"program"`
	From    string `json:"from"`
	// Title completes "wants to", and Lines are those of its preview.
	Title   string   `json:"title"`
	Lines   []string `json:"lines,omitempty"`
	Context string   `json:"context"`
	// Note says why it is asked, if that could surprise.
	Note string `json:"note,omitempty"`
}

// An Answer is a person's.
type Answer string

// The answers.
const (
	No  Answer = "no"
	Yes Answer = "yes"
	// All is a yes to the command's further writes too.
	All Answer = "all"
	// More is no answer yet: it asks for the lines that were left out.
	More Answer = "?"
)

// Parse takes anything but a clear yes for a no.
func Parse(typed string) Answer {
	switch strings.ToLower(strings.TrimSpace(typed)) {
	case "y", "yes":
		return Yes
	case "a", "all":
		return All
	case "?":
		return More
	}
	return No
}

// The ways in which a question stays without an answer.
var (
	ErrNobody  = errors.New("there is nobody to ask")
	ErrSilence = errors.New("nobody answered in time")
	errLeft    = errors.New("the program has left")
)

// A Style is how a question is shown. Whole leaves nothing out, however long it is.
type Style struct{ Colour, Origin, Whole bool }

// Text returns the question as it is shown, up to where the answer is typed.
func (q Question) Text(style Style) string {
	paint := func(code, s string) string {
		if !style.Colour || code == "" {
			return s
		}
		return "\x1b[" + code + "m" + s + "\x1b[0m"
	}
	var b strings.Builder
	if q.Note != "" {
		fmt.Fprintf(&b, "kcm: %s\n", paint("33", text.Safe(q.Note)))
	}
	fmt.Fprintf(&b, "kcm: %s wants to %s on %s\n", text.Safe(q.Program), paint("1", text.Safe(q.Title)), paint("1;31", text.Safe(q.Context)))
	if style.Origin {
		fmt.Fprintf(&b, "kcm: %s\n", paint("2", text.Safe(q.From)))
	}
	lines := q.Lines
	if !style.Whole {
		lines = shortened(lines)
	}
	for _, line := range lines {
		code := map[byte]string{'+': "32", '-': "31", '~': "33", '!': "1;33"}[(line + " ")[0]]
		b.WriteString(paint(code, text.Safe(line)) + "\n")
	}
	return b.String() + "kcm: allow? (a = all of this command) [y/a/N] "
}

func shortened(all []string) []string {
	var lines []string
	for _, line := range all {
		if len(lines) == maxLines && len(all) > maxLines+1 {
			return append(lines, fmt.Sprintf("! and %d more lines; ? shows them", len(all)-maxLines))
		}
		lines = append(lines, ansi.Truncate(text.Safe(line), maxWidth, "… (? shows all)"))
	}
	return lines
}

// An Asker is the command that sent a write.
type Asker struct {
	// Process is zero if it is not known.
	Process process.ID
	// OwnTerminal says that the question may come on the command's own terminal.
	OwnTerminal, Colour bool
}

// Ask returns a person's answer. It fails when the command has left, ctx has ended, or nobody answers.
func Ask(ctx context.Context, q Question, by Asker) (Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, ErrSilence)
	defer cancel()
	if by.OwnTerminal {
		if answer, err := askOnTerminal(ctx, q, by); !errors.Is(err, ErrNobody) {
			return answer, err
		}
	}
	return askAtDesk(ctx, q, by)
}

// pause waits a moment, and fails if the question is no longer open.
func (by Asker) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollInterval):
	}
	if by.Process.PID != 0 && by.Process.Gone() {
		return errLeft
	}
	return nil
}
