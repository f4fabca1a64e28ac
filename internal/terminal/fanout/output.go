package fanout

import (
	"bytes"
	"fmt"
	"strings"
)

// maxKept bounds what is held of one command's output, which "kubectl logs -f" never ends.
const maxKept = 64 << 20

// An output is one of a command's two. It keeps what is written, or with a stream
// passes on each line once that is whole.
type output struct {
	// held is all that was kept, or for a stream the line that is still open.
	held    []byte
	dropped int

	// stream is nil if the output is kept.
	stream func(lines string) error
}

// passTo returns a function that writes a job's lines to s, or nil if s is.
func (r *runner) passTo(s *Stream, name string) func(lines string) error {
	if s == nil {
		return nil
	}
	prefix := s.Prefix(name)
	return func(lines string) error {
		var prefixed []byte
		for line := range strings.Lines(lines) {
			prefixed = append(append(prefixed, prefix...), line...)
		}
		if len(prefixed) == 0 {
			return nil
		}
		r.writing.Lock()
		defer r.writing.Unlock()
		_, err := s.Out.Write(prefixed)
		return err
	}
}

func (o *output) Write(b []byte) (int, error) {
	if o.stream == nil {
		kept := max(min(len(b), maxKept-len(o.held)), 0)
		o.held = append(o.held, b[:kept]...)
		o.dropped += len(b) - kept
		return len(b), nil
	}
	o.held = append(o.held, b...)
	if bytes.IndexByte(b, '\n') < 0 {
		return len(b), nil
	}
	return len(b), o.passLines()
}

func (o *output) passLines() error {
	end := bytes.LastIndexByte(o.held, '\n') + 1
	if end == 0 {
		return nil
	}
	lines := string(o.held[:end])
	o.held = append(o.held[:0], o.held[end:]...)
	return o.stream(lines)
}

// note adds a line of kcm's own, after the command has ended.
func (o *output) note(line string) {
	o.endLine()
	o.held = append(o.held, line+"\n"...)
}

func (o *output) endLine() {
	if len(o.held) > 0 && o.held[len(o.held)-1] != '\n' {
		o.held = append(o.held, '\n')
	}
}

// finish passes on what is left, or returns what was kept.
func (o *output) finish() string {
	if o.stream != nil {
		o.endLine()
		_ = o.passLines() // the command has ended, and nobody is left to tell
		return ""
	}
	if o.dropped > 0 {
		o.note(fmt.Sprintf("kcm: %d more bytes were dropped, after the first %d MiB", o.dropped, maxKept>>20))
	}
	return string(o.held)
}
