// Package input checks what files and programs hand to a provider, and words its faults.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"kcm/internal/text"
)

// Elements counts the elements of all the arrays in JSON text, or a few more.
// Each can become a struct, however short its text.
func Elements(data []byte) int64 {
	const deepest = 10_000 // encoding/json refuses more
	var (
		count int64
		open  []byte
	)
	for at := 0; at < len(data) && len(open) <= deepest; at++ {
		switch c := data[at]; c {
		case '"':
			for at++; at < len(data) && data[at] != '"'; at++ {
				if data[at] == '\\' {
					at++
				}
			}
		case ']', '}':
			open = open[:max(len(open)-1, 0)]
		case '[', '{':
			open = append(open, c)
			fallthrough
		case ',':
			if len(open) > 0 && open[len(open)-1] == '[' {
				count++
			}
		}
	}
	return count
}

// JSONFault says what encoding/json found wrong with data, and quotes no value.
func JSONFault(data []byte, err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := min(syntax.Offset, int64(len(data)))
		if at == int64(len(data)) && syntax.Error() == "unexpected end of JSON input" {
			return "the JSON is cut off"
		}
		before, rest := data[:max(at-1, 0)], data[max(at-1, 0):]
		fault := fmt.Sprintf("line %d is not valid JSON", 1+bytes.Count(before, []byte("\n")))
		// A letter or a digit could be part of a secret.
		switch r, _ := utf8.DecodeRune(rest); {
		case text.Lookalike(r) != "":
			return fault + ": it holds " + text.Lookalike(r)
		case strings.ContainsRune("`#/',]}<", r):
			return fmt.Sprintf("%s: %q cannot stand there", fault, r)
		}
		return fault
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return "a JSON value has the wrong type"
		}
		return fmt.Sprintf("%q has the wrong type", wrong.Field)
	}
	return "it is not valid JSON"
}

// Cause strips the operation and the path from a file error, for a message that
// names the file itself.
func Cause(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}
