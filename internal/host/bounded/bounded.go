// Package bounded reads files and streams up to a limit, so that a wrong or
// endless one is refused before it fills the memory.
package bounded

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"kcm/internal/host/disk"
)

// Limit is the most bytes that kcm reads of a file, of a program's output or of a
// server's answer, unless that kind has a limit of its own.
const Limit = 64 << 20

// TooLarge is the error for input over a limit, which it holds in bytes.
type TooLarge int64

func (limit TooLarge) Error() string { return fmt.Sprintf("larger than %d MiB", limit>>20) }

// File is [os.ReadFile] for a file of up to [Limit] bytes.
func File(path string) ([]byte, error) {
	f, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := All(f, Limit)
	if err == TooLarge(Limit) { //nolint:errorlint // All does not wrap it
		return nil, fmt.Errorf("%s is %w", path, err)
	}
	return data, err
}

// All reads r to its end, or fails with [TooLarge]. A file over the limit is refused unread.
func All(r io.Reader, limit int64) ([]byte, error) {
	var (
		data []byte
		err  error
	)
	switch size := sizeOf(r); {
	case size > limit:
		return nil, TooLarge(limit)
	case size > 0:
		whole := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = whole.ReadFrom(io.LimitReader(r, limit+1))
		data = whole.Bytes()
	default:
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
	}
	if int64(len(data)) > limit {
		return nil, TooLarge(limit)
	}
	return data, err
}

// sizeOf returns 0 for anything but a regular file.
func sizeOf(r io.Reader) int64 {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}
