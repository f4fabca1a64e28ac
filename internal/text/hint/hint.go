// Package hint attaches a remedy to an error. The command prints it on a line
// of its own.
package hint

import (
	"errors"
	"fmt"
)

type hinted struct {
	error
	remedy string
}

func (h hinted) Hint() string  { return h.remedy }
func (h hinted) Unwrap() error { return h.error }

// With returns err with a remedy, at best a command that the reader can run.
func With(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return hinted{err, fmt.Sprintf(format, args...)}
}

// Of returns the outermost remedy in err, or "".
func Of(err error) string {
	var h interface{ Hint() string }
	if errors.As(err, &h) {
		return h.Hint()
	}
	return ""
}
