package tui

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// A keyboard hands Bubble Tea a terminal's input, and no more of it than the
// picker will use: what is typed behind the final Enter is left for the shell.
type keyboard struct {
	*os.File
	// closed reports whether the keys read so far have ended the picker.
	closed func() bool
	// ahead is set while reading what was typed before the picker started. The
	// terminal has turned each Enter in that into Ctrl-J, which means "down".
	ahead      bool
	afterEnter bool
}

func (k *keyboard) Read(b []byte) (int, error) {
	if k.afterEnter && k.closed() {
		return 0, io.EOF
	}
	k.afterEnter = false
	if !waiting(k.File) {
		return k.read(b)
	}
	for n := range b {
		if _, err := k.read(b[n : n+1]); err != nil {
			return n, err
		}
		if k.ahead && b[n] == '\n' {
			b[n] = '\r'
		}
		more := waiting(k.File)
		k.ahead, k.afterEnter = k.ahead && more, b[n] == '\r'
		if k.afterEnter || !more {
			return n + 1, nil
		}
	}
	return len(b), nil
}

// read cancels when the terminal hangs up. Bubble Tea takes the end of input
// for silence and would wait for ever.
func (k *keyboard) read(b []byte) (int, error) {
	n, err := k.File.Read(b)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EIO) {
		err = ErrCancelled
	}
	return n, err
}
