// Package input reads what files and programs hand to a provider: up to a
// limit, and in whichever encoding an editor or a Windows shell gave it.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"kcm/internal/host/memory"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
)

// MaxKubeconfig is the limit for a kubeconfig, a plugin's output and an API's answer.
const MaxKubeconfig = kubeconfig.MaxSize

// TooLarge is the error for input over a limit, which it holds in bytes.
type TooLarge int64

func (limit TooLarge) Error() string { return fmt.Sprintf("larger than %d MiB", limit>>20) }

// Read reads r to its end. A file over the limit, or too large for the memory, is
// refused unread.
func Read(r io.Reader, limit int64) ([]byte, error) {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return readFile(f, info.Size(), limit)
		}
	}
	// io.ReadAll takes up to three times what it has read.
	fits := min(limit, memory.Room()/3)
	data, err := io.ReadAll(io.LimitReader(r, fits+1))
	switch size := int64(len(data)); {
	case size > limit:
		return nil, TooLarge(limit)
	case size > fits:
		return nil, memory.Need(3 * size)
	}
	return data, err
}

func readFile(f fs.File, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, TooLarge(limit)
	}
	if err := memory.Need(size); err != nil {
		return nil, err
	}
	whole := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := whole.ReadFrom(io.LimitReader(f, limit+1))
	if int64(whole.Len()) > limit {
		return nil, TooLarge(limit)
	}
	return whole.Bytes(), err
}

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

// UTF8 drops a byte order mark, and converts the UTF-16 that PowerShell's ">" writes.
func UTF8(data []byte) []byte {
	if converted, err := yamledit.Text(data); err == nil {
		data = converted
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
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
