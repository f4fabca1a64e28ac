// Package stamp tells whether files have changed, so that an answer which was worked
// out from them can be used again.
//
// A cached token is served through it, so it imports nothing that is slow to start.
package stamp

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const (
	// smallFile is the size up to which [Files.Add] goes by a file's content.
	smallFile = 16 << 10
	// settleTime is how old a file must be for its time to show a further change.
	settleTime = 50 * time.Millisecond

	byContent = "content "
	// unsettled starts the stamp of a file that could change again without its time showing it.
	unsettled = "unsettled "
)

// Files holds a stamp for each path. It can be stored as JSON. Add a file before
// reading it, so that no change can fall between the two.
type Files map[string]string

// Add notes the content of small files, and the size and time of all else.
func (f Files) Add(paths ...string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= smallFile {
			f.AddContent(path)
		} else {
			f.AddTimes(path)
		}
	}
}

// AddTimes notes the size and time of files, which is the cheapest to check.
func (f Files) AddTimes(paths ...string) {
	for _, path := range paths {
		f[path] = byTime(path)
		if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() && !info.IsDir() || time.Since(info.ModTime()).Abs() <= settleTime) {
			f[path] = unsettled + f[path]
		}
	}
}

// AddContent notes the content of files, whatever their size.
func (f Files) AddContent(paths ...string) {
	for _, path := range paths {
		f[path] = byContent + Content(path)
	}
}

func byTime(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		_, linkErr := os.Lstat(path)
		return fmt.Sprint(err, linkErr)
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}

// Unchanged reports whether there are files, and all are as they were noted.
func (f Files) Unchanged() bool {
	for path, was := range f {
		if sum, ok := strings.CutPrefix(was, byContent); ok && sum != Content(path) || !ok && was != byTime(path) {
			return false
		}
	}
	return len(f) > 0
}

// Moved reports whether the size or time of a file from [Files.AddTimes] is known to
// differ. It is for a watcher, which would rather miss a change than invent one.
func (f Files) Moved() bool {
	for path, was := range f {
		if strings.TrimPrefix(was, unsettled) != byTime(path) {
			return true
		}
	}
	return len(f) == 0
}

// Content returns a digest of what files hold. One that cannot be read has a digest of its own.
func Content(paths ...string) string {
	// No file that kcm accepts is this large.
	const most = 64<<20 + 1
	h := sha256.New()
	for _, path := range paths {
		size := int64(-1)
		if f, err := os.Open(path); err == nil {
			size, _ = io.CopyBuffer(h, io.LimitReader(f, most), make([]byte, 4<<10)) // an error shows in the size
			_ = f.Close()
		}
		fmt.Fprintf(h, ":%d;", size)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Digest returns a name for a list of values, which may be secret.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil))
}
