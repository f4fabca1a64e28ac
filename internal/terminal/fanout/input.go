package fanout

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// maxInput bounds the input, all of which stays in memory for the jobs that start later.
const maxInput = 64 << 20

// A sharedInput gives each command the whole of one input. It reads on demand,
// because under ssh, CI and editors standard input is often a pipe that never ends.
// Nothing goes to the disk: the input may be a Secret.
type sharedInput struct {
	source io.Reader
	// reading is held while waiting for the source. Unlike mu, that can be for ever.
	reading sync.Mutex

	mu   sync.Mutex
	data []byte
	// err is why the input ended.
	err error
}

func newSharedInput(source io.Reader) *sharedInput { return &sharedInput{source: source} }

// from returns some of the input after offset, or else why there is no more.
func (in *sharedInput) from(offset int) ([]byte, error) {
	if data, err := in.known(offset); len(data) > 0 || err != nil {
		return data, err
	}
	in.reading.Lock()
	defer in.reading.Unlock()
	for {
		// Another command may have read on in the meantime.
		if data, err := in.known(offset); len(data) > 0 || err != nil {
			return data, err
		}
		in.readMore()
	}
}

func (in *sharedInput) known(offset int) ([]byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if offset < len(in.data) {
		return in.data[offset:], nil
	}
	return nil, in.err
}

func (in *sharedInput) readMore() {
	chunk := make([]byte, 64<<10)
	n, err := in.source.Read(chunk)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.data, in.err = append(in.data, chunk[:n]...), err
	if len(in.data) > maxInput {
		in.err = fmt.Errorf("it is over %d MiB; give the command a file's name instead", maxInput>>20)
	}
}

// An inputPipe carries the input to one command.
type inputPipe struct{ out, in *os.File }

// pipe starts to copy the input into a new pipe. If the input breaks off, it calls
// abort and leaves the pipe open, so that the command never takes a part for the whole.
func (in *sharedInput) pipe(abort func(error)) (inputPipe, error) {
	out, into, err := os.Pipe()
	if err != nil {
		return inputPipe{}, err
	}
	go func() {
		for offset := 0; ; {
			data, err := in.from(offset)
			if errors.Is(err, io.EOF) {
				_ = into.Close() // a pipe has nothing to flush
				return
			}
			if err != nil {
				abort(fmt.Errorf("cannot copy standard input: %w", err))
				return
			}
			if _, err := into.Write(data); err != nil {
				return // the command has ended
			}
			offset += len(data)
		}
	}()
	return inputPipe{out, into}, nil
}

// close ends the copy. Either end may be closed already.
func (p inputPipe) close() {
	_ = p.out.Close()
	_ = p.in.Close()
}
