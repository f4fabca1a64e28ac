package tui

import (
	"slices"
	"strings"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"

	"kcm/internal/text"
	"kcm/internal/text/columns"
)

// maxQuery bounds, in runes, what a stray paste can cost at each key.
const maxQuery = 512

// An input is a one-line editor with fzf's keys. It stands in for
// bubbles/textinput, whose clipboard package searches PATH at every start.
type input struct {
	text   []rune
	pos    int
	killed string
}

func (in *input) String() string { return string(in.text) }

// press reports whether the key changed the text.
func (in *input) press(key tea.KeyMsg) bool {
	before := in.String()
	switch keyName(key) {
	case "":
		in.insert(string(key.Runes))
	case "left", "ctrl+b":
		in.pos = max(in.pos-1, 0)
	case "right", "ctrl+f":
		in.pos = min(in.pos+1, len(in.text))
	case "home", "ctrl+a":
		in.pos = 0
	case "end", "ctrl+e":
		in.pos = len(in.text)
	case "alt+b", "shift+left", "ctrl+left", "alt+left":
		in.pos = in.wordStart(separates)
	case "alt+f", "shift+right", "ctrl+right", "alt+right":
		in.pos = in.wordEnd()
	case "backspace", "ctrl+h":
		in.remove(max(in.pos-1, 0), in.pos)
	case "delete", "ctrl+d":
		in.remove(in.pos, min(in.pos+1, len(in.text)))
	case "ctrl+u":
		in.kill(0, in.pos)
	case "ctrl+w":
		in.kill(in.wordStart(unicode.IsSpace), in.pos)
	case "alt+backspace":
		in.kill(in.wordStart(separates), in.pos)
	case "alt+d":
		in.kill(in.pos, in.wordEnd())
	case "ctrl+y":
		in.insert(in.killed)
	}
	return in.String() != before
}

func (in *input) insert(s string) {
	runes := []rune(text.Safe(strings.Map(func(r rune) rune {
		if r == '\n' || r == '\r' || r == '\t' {
			return ' '
		}
		return r
	}, s)))
	runes = runes[:min(len(runes), maxQuery-len(in.text))]
	in.text = slices.Insert(in.text, in.pos, runes...)
	in.pos += len(runes)
}

func (in *input) remove(from, to int) {
	in.text, in.pos = slices.Delete(in.text, from, to), from
}

func (in *input) kill(from, to int) {
	if from < to {
		in.killed = string(in.text[from:to])
		in.remove(from, to)
	}
}

func (in *input) wordStart(between func(rune) bool) int {
	i := in.pos
	for i > 0 && between(in.text[i-1]) {
		i--
	}
	for i > 0 && !between(in.text[i-1]) {
		i--
	}
	return i
}

func (in *input) wordEnd() int {
	i := in.pos
	for i < len(in.text) && separates(in.text[i]) {
		i++
	}
	for i < len(in.text) && !separates(in.text[i]) {
		i++
	}
	return i
}

// view returns the part of the text around the cursor that fits in n cells, and
// the cursor's place in it.
func (in *input) view(n int) (string, int) {
	left := string(in.text[:in.pos])
	if width(left) >= n {
		left = ellipsis + columns.LastCells(left, n-2)
	}
	return left + clip(string(in.text[in.pos:]), n-width(left)), width(left)
}
