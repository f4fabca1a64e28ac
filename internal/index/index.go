// Package index answers questions about kubeconfig files without parsing them.
//
// For each file it caches names, display facts and the position of the current
// context, and no secret. Every use hashes the whole file and compares that with
// the cache, so the answer is never stale, whatever the file's size and time say.
// A damaged or missing cache is rebuilt.
package index

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

// A File is the index of one kubeconfig.
type File struct {
	Path    string
	Missing bool

	header
	body *body // nil until needed
}

// Current returns the file's own current-context.
func (f *File) Current() string { return f.current }

// Outline returns the file's [kubeconfig.Outline].
func (f *File) Outline() string { return f.outline }

func cachePath(path string) string {
	return filepath.Join(xdg.Cache(), "index", kubeconfig.Hash([]byte(path)))
}

// Describes reports whether data is the content that the index was made from.
func (f *File) Describes(data []byte) bool {
	return f.Missing && len(data) == 0 || f.content == xxh3.Hash128(data)
}

// Open returns the index of the file at an absolute path, which may be missing.
func Open(path string) (*File, error) {
	if kubeconfig.IsPipe(path) {
		// It never comes again, so its index is not worth keeping.
		data, err := kubeconfig.Read(path)
		if err != nil {
			return nil, err
		}
		f, _, err := build(path, data)
		return f, err
	}
	in, info, err := kubeconfig.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Path: path, Missing: true, body: &body{}}, nil
	} else if err != nil {
		return nil, err
	}
	defer in.Close()
	if h, ok := readHeader(cachePath(path)); ok && h.size == info.Size() {
		// One small buffer, used again and again, costs less than memory for the whole file.
		sum := xxh3.New()
		if _, err := io.CopyBuffer(sum, io.LimitReader(in, h.size+1), make([]byte, min(h.size+1, 64<<10))); err == nil && sum.Sum128() == h.content {
			return &File{Path: path, header: h}, nil
		}
	}
	return rebuild(path)
}

// Of returns the index of a file whose content the caller has just read.
func Of(path string, data []byte) (*File, error) {
	if h, ok := readHeader(cachePath(path)); ok && h.content == xxh3.Hash128(data) {
		return &File{Path: path, header: h}, nil
	}
	return buildAndSave(path, data)
}

func rebuild(path string) (*File, error) {
	data, err := kubeconfig.Read(path)
	if err != nil {
		return nil, err
	}
	return buildAndSave(path, data)
}

func buildAndSave(path string, data []byte) (*File, error) {
	f, encoded, err := build(path, data)
	if err != nil {
		return nil, err
	}
	f.save(encoded)
	return f, nil
}

// Prepare starts to index content that is about to be written. Call save once it is,
// and the next reader need not parse it.
func Prepare(path string, data []byte) (save func()) {
	var (
		building sync.WaitGroup
		f        *File
		encoded  []byte
		err      error
	)
	building.Go(func() { f, encoded, err = build(path, data) })
	return func() {
		building.Wait()
		if err == nil {
			f.save(encoded)
		}
	}
}

// save cannot fail: without a cache kcm is only slower.
func (f *File) save(encoded []byte) {
	if head, ok := f.encode(); ok && xdg.SaveQuickly(cachePath(f.Path), append(head, encoded...)) == nil {
		// The indexes of short-lived kubeconfigs would pile up.
		xdg.DropOlder(filepath.Dir(cachePath(f.Path)), 30*24*time.Hour)
	}
}

// load makes the body available. If the cache has gone bad or moved on since the
// header was read, the whole index is made anew.
func (f *File) load() error {
	if f.body != nil {
		return nil
	}
	if f.body = readBody(cachePath(f.Path), f.header); f.body != nil {
		return nil
	}
	fresh, err := rebuild(f.Path)
	if err == nil {
		*f = *fresh
	}
	return err
}

// Switch returns the pieces of data with another current context, and a function
// to call once they are on disk. It returns nil if that takes a real edit.
func (f *File) Switch(data []byte, name string) (pieces [][]byte, written func()) {
	if f.slot.End == 0 || int64(len(data)) != f.size {
		return nil, nil
	}
	value := f.slot.Fill(data, f.current, name)
	pieces = [][]byte{data[:f.slot.Start], []byte(value), data[f.slot.End:]}
	return pieces, func() {
		next, sum := f.header, xxh3.New()
		for _, piece := range pieces {
			_, _ = sum.Write(piece) // a hash cannot fail
		}
		next.content, next.current = sum.Sum128(), name
		next.size += int64(len(value) - (f.slot.End - f.slot.Start))
		next.slot.End = f.slot.Start + len(value)
		writeHeader(cachePath(f.Path), next)
	}
}
