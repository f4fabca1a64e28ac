package yamledit

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"kcm/internal/text"
)

// A SyntaxError says why a text is not YAML. It quotes no value, which may be secret.
type SyntaxError struct {
	Line          int
	Cause, Remedy string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Hint returns the remedy.
func (e *SyntaxError) Hint() string { return e.Remedy }

// explain rewrites an error of the YAML library. Where one character is to blame,
// it names that character, which an editor may not even show.
func explain(source []byte, err error) *SyntaxError {
	p := SyntaxError{Line: 1, Remedy: "correct the YAML at or just after that line"}
	p.Cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(p.Cause, "line "); ok {
		var number string
		number, p.Cause, _ = strings.Cut(rest, ": ")
		p.Line, _ = strconv.Atoi(number)
	}
	if rest, ok := strings.CutPrefix(p.Cause, "unknown anchor '"); ok {
		// The name of an unknown alias may be a password that starts with a star.
		name, _, _ := strings.Cut(rest, "'")
		p.Line, p.Cause = lineAt(source, bytes.Index(source, []byte("*"+name))), "an alias names no anchor"
		p.Remedy = "put the value in quotes, or define the anchor above it"
	} else if blamed, ok := blame(source, p); ok {
		p = blamed
	}
	p.Cause = "not valid YAML: " + p.Cause
	return &p
}

func lineAt(source []byte, at int) int { return 1 + bytes.Count(source[:max(at, 0)], []byte("\n")) }

// blame looks for the character behind the YAML library's complaint. The library
// gives the line where the enclosing value starts, which may be far above it.
func blame(source []byte, complaint SyntaxError) (SyntaxError, bool) {
	if p, ok := notText(source); ok {
		return p, true
	}
	noToken := strings.Contains(complaint.Cause, "cannot start any token")
	number := 0
	for line := range bytes.Lines(source) {
		number++
		lead, value := splitLine(line)
		lookalike := text.FirstLookalike(string(lead))
		switch {
		case bytes.HasPrefix(bytes.TrimSpace(line), []byte("```")):
			return SyntaxError{Line: number, Cause: "a Markdown fence (```)", Remedy: "keep only what is between the fences"}, true
		case bytes.HasPrefix(line, []byte("<<<<<<< ")):
			return SyntaxError{Line: number, Cause: "the marker of a merge conflict (<<<<<<<)", Remedy: "resolve the conflict"}, true
		case lookalike != "":
			return SyntaxError{Line: number, Cause: lookalike, Remedy: Retype}, true
		case number < complaint.Line:
		case (noToken || strings.Contains(complaint.Cause, "tab")) && hasTabInIndentation(line):
			return SyntaxError{Line: number, Cause: "a tab (U+0009) in the indentation", Remedy: "indent with spaces"}, true
		case noToken && bytes.IndexAny(value, "@%`") == 0:
			return SyntaxError{Line: number, Cause: fmt.Sprintf("a value starts with %q", value[0]), Remedy: "put it in quotes"}, true
		}
	}
	return SyntaxError{}, false
}

// Retype is the remedy for a character that passes for another.
const Retype = "type that character again; web pages and chat programs put it in pasted text"

// splitLine returns what lays a line out (its indentation, its key, and the first
// character of its value) and the value itself. A comment has neither.
func splitLine(line []byte) (lead, value []byte) {
	value = bytes.TrimLeft(line, " \t-")
	if bytes.HasPrefix(value, []byte("#")) {
		return nil, nil
	}
	if _, after, ok := bytes.Cut(value, []byte(":")); ok {
		value = bytes.TrimLeft(after, " \t")
	}
	_, width := utf8.DecodeRune(value)
	return line[:len(line)-len(value)+width], value
}

func hasTabInIndentation(line []byte) bool {
	indentation := line[:len(line)-len(bytes.TrimLeft(line, " \t-"))]
	return bytes.Contains(indentation, []byte("\t"))
}

// notText finds the first character that YAML allows nowhere.
func notText(source []byte) (SyntaxError, bool) {
	for at := 0; at < len(source); {
		r, width := utf8.DecodeRune(source[at:])
		var cause string
		switch {
		case r == utf8.RuneError && width == 1:
			cause = fmt.Sprintf("a byte that is not UTF-8 (0x%02X)", source[at])
		case r < ' ' && r != '\t' && r != '\n' && r != '\r', r >= 0x7f && r < 0xa0 && r != 0x85:
			cause = fmt.Sprintf("a control character (%U)", r)
		default:
			at += width
			continue
		}
		return SyntaxError{Line: lineAt(source, at), Cause: cause, Remedy: "remove that character, or save the file as UTF-8"}, true
	}
	return SyntaxError{}, false
}
