package shell

import "strings"

// Words splits a command line that is still being typed. The last word is the one
// under the cursor, and may be empty. open is the quote that it leaves open, or 0.
func Words(line string) (words []string, open rune) {
	var (
		word             strings.Builder
		started, escaped bool
	)
	for _, r := range line {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && open != '\'':
			escaped, started = true, true
		case open != 0 && r == open:
			open = 0
		case open == 0 && (r == '\'' || r == '"'):
			open, started = r, true
		case open == 0 && (r == ' ' || r == '\t' || r == '\n'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteRune(r)
			started = true
		}
	}
	return append(words, word.String()), open
}

// ForReadline returns a function that gives what bash must put in place of tail, so
// that the word typed so far becomes a candidate. bash replaces only what follows
// the last ":" or "=", and inserts the text as it is, so that must be quoted.
func ForReadline(typed, tail string, open rune) func(candidate string) string {
	if open != 0 {
		tail = string(open) + tail
	}
	parts, _ := Words(tail)
	kept := max(len(typed)-len(parts[len(parts)-1]), 0)
	return func(candidate string) string { return quoteWithin(open, candidate[kept:]) }
}

func quoteWithin(open rune, candidate string) string {
	switch open {
	case '\'':
		return strings.ReplaceAll(candidate, "'", `'\''`)
	case '"':
		return strings.ReplaceAll(escape(candidate, "\"$`\\"), "!", `"\!"`)
	}
	return escape(candidate, " !\"#$&'()*;<>?[\\]^`{|}~")
}

func escape(s, special string) string {
	if !strings.ContainsAny(s, special) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if strings.ContainsRune(special, r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
