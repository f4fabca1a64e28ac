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

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
)

// MaxKubeconfig is the limit for a kubeconfig, a plugin's output and an API's answer.
const MaxKubeconfig = kubeconfig.MaxSize

// TooLarge is the error for input over a limit, which it holds in bytes.
type TooLarge int64

func (limit TooLarge) Error() string { return fmt.Sprintf("larger than %d MiB", limit>>20) }

// Read reads r to its end. A file over the limit is refused unread.
func Read(r io.Reader, limit int64) ([]byte, error) {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > limit {
				return nil, TooLarge(limit)
			}
			whole := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
			_, err := whole.ReadFrom(io.LimitReader(r, limit+1))
			return within(whole.Bytes(), err, limit)
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	return within(data, err, limit)
}

func within(data []byte, err error, limit int64) ([]byte, error) {
	if int64(len(data)) > limit {
		return nil, TooLarge(limit)
	}
	return data, err
}

// UTF8 drops a byte order mark, and converts the UTF-16 that PowerShell's ">" writes.
func UTF8(data []byte) []byte {
	if text, err := yamledit.Text(data); err == nil {
		data = text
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
		return fmt.Sprintf("line %d is not valid JSON", 1+bytes.Count(data[:max(at-1, 0)], []byte("\n")))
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
