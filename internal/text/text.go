// Package text turns names from files and clouds into text that a terminal or
// a shell cannot take for anything else.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"kcm/internal/text/hint"
)

// Safe spells out control characters, direction overrides and broken UTF-8.
func Safe(s string) string {
	if !strings.ContainsFunc(s, steers) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if steers(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// SafeJSON escapes in JSON text what [Safe] would spell out. A parser reads the
// same values from it, and a terminal only shows it.
func SafeJSON(json string) string {
	// The encoder has escaped the characters below the space, but for its own layout.
	unsafe := func(r rune) bool { return r > '~' && steers(r) }
	if !strings.ContainsFunc(json, unsafe) {
		return json
	}
	var b strings.Builder
	for _, r := range json {
		if unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func steers(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Word quotes s, if it needs that, as one word for a POSIX shell.
func Word(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@,+="
	if s != "" && s[0] != '=' && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Count returns "1 cluster" or "2 clusters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// FirstFree returns name, or else the first of name-2, name-3... that is not taken.
func FirstFree(name string, taken func(string) bool) string {
	free := name
	for i := 2; taken(free); i++ {
		free = fmt.Sprintf("%s-%d", name, i)
	}
	return free
}

// List joins up to limit names, and counts the rest.
func List(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Line joins words into a command line for a POSIX shell.
func Line(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Word(word)
	}
	return strings.Join(quoted, " ")
}

// Nearest returns the candidate that s is most likely a slip for, or "" if none
// comes close. A candidate that contains s counts as one slip away.
func Nearest(s string, candidates []string) string {
	s = strings.ToLower(s)
	best, least := "", max(2, len(s)/2)+1
	for _, c := range candidates {
		lower := strings.ToLower(c)
		d := levenshtein.ComputeDistance(s, lower)
		if strings.Contains(lower, s) {
			d = min(d, 1)
		} else if first, _, ok := strings.Cut(lower, "."); ok {
			d = min(d, levenshtein.ComputeDistance(s, first))
		}
		if d < least || d == least && len(c) < len(best) {
			best, least = c, d
		}
	}
	return best
}

// NoContext is the error for a name that is not among the contexts.
func NoContext(name string, contexts []string) error {
	err := fmt.Errorf("no context matches %q", name)
	if len(contexts) == 0 {
		return hint.With(err, `there are no contexts yet; run "kcm setup", "kcm sync eks" or "kcm import FILE"`)
	}
	if near := Nearest(name, contexts); near != "" {
		return hint.With(err, `the nearest is %q; run "kcm ls" to see them all`, near)
	}
	return hint.With(err, `run "kcm ls" to see them all`)
}
