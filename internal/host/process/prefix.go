package process

import (
	"bytes"
	"io"
	"sync"
)

// Lines writes whole lines, each after a prefix, so that programs can share an output.
type Lines struct {
	out     io.Writer
	prefix  string
	shared  sync.Locker
	pending []byte
}

// Prefix returns a writer to out, which holds shared while it writes.
func Prefix(out io.Writer, prefix string, shared sync.Locker) *Lines {
	return &Lines{out: out, prefix: prefix, shared: shared}
}

func (l *Lines) Write(b []byte) (int, error) {
	l.pending = append(l.pending, b...)
	if bytes.IndexByte(b, '\n') < 0 {
		return len(b), nil
	}
	end := bytes.LastIndexByte(l.pending, '\n') + 1
	var whole []byte
	for line := range bytes.Lines(l.pending[:end]) {
		whole = append(append(whole, l.prefix...), line...)
	}
	l.pending = append(l.pending[:0], l.pending[end:]...)
	l.shared.Lock()
	defer l.shared.Unlock()
	_, err := l.out.Write(whole)
	return len(b), err
}

// Flush ends a last line that the program left open.
func (l *Lines) Flush() {
	if len(l.pending) > 0 {
		_, _ = l.Write([]byte("\n")) // an earlier write has met the same fault
	}
}
