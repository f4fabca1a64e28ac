package kubeconfig

import (
	"io/fs"
	"os"
	"slices"
	"sync"
)

// pipes holds what each pipe gave. A command may look at its kubeconfig several
// times, but a second read of a pipe finds it empty, or waits for ever.
var pipes struct {
	sync.Mutex
	read []pipeContent
}

type pipeContent struct {
	info fs.FileInfo
	data []byte
	err  error
}

// IsPipe reports whether path names something that can be read only once, such as
// the shell's <(command) or /dev/stdin.
func IsPipe(path string) bool {
	_, is := statPipe(path)
	return is
}

func statPipe(path string) (fs.FileInfo, bool) {
	info, err := os.Stat(path)
	return info, err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// readPipe reads a pipe the first time, and gives the same answer from then on.
func readPipe(path string, info fs.FileInfo) ([]byte, error) {
	pipes.Lock()
	defer pipes.Unlock()
	for _, known := range pipes.read {
		if os.SameFile(known.info, info) {
			return slices.Clone(known.data), known.err
		}
	}
	data, err := readFile(path)
	pipes.read = append(pipes.read, pipeContent{info, data, err})
	return slices.Clone(data), err
}
