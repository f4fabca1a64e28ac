package cmdline

import (
	"strings"
)

// A Candidate is a word that could come next.
type Candidate struct{ Word, About string }

// Next says what could follow the line, given the start of the next word. Beside
// the commands and flags that it knows, it returns the placeholder of any value
// that is due, such as "CONTEXT", and the text that must go before that value.
func (l *Line) Next(start string) (known []Candidate, placeholder, prefix string) {
	c := l.Command()
	if l.dashed && strings.Contains(c.ArgsUsage, "--") {
		return nil, "FILE", ""
	}
	if n := len(l.flags); n > 0 && !l.flags[n-1].hasValue {
		if f := find(c, l.flags[n-1].name); f != nil && takesValue(f) {
			placeholder, _ = describe(f)
			return nil, placeholder, ""
		}
	}
	if name, _, joined := strings.Cut(start, "="); joined && start[0] == '-' {
		if f := find(c, strings.TrimLeft(name, "-")); f != nil {
			placeholder, _ = describe(f)
		}
		return nil, placeholder, name + "="
	}
	if strings.HasPrefix(start, "-") && !l.dashed {
		for _, f := range c.VisibleFlags() {
			_, about := describe(f)
			known = append(known, Candidate{dashes(f.Names()[0]), about})
		}
		return append(known, Candidate{"--help", "show how to use this command"}), "", ""
	}
	if len(l.Args) == 0 {
		for _, sub := range c.VisibleCommands() {
			known = append(known, Candidate{sub.Name, sub.Usage})
		}
	}
	for i, word := range strings.Fields(c.ArgsUsage) {
		if i == len(l.Args) || i < len(l.Args) && strings.Contains(word, "...") {
			return known, strings.TrimSuffix(strings.Trim(word, "[]."), "|-"), ""
		}
	}
	return known, "", ""
}
