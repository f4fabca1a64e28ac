package index

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"

	"kcm/internal/kubeconfig/yamledit"
)

// A cache file is a header of fixed size, which a switch overwrites in place,
// and a body that the header names by checksum. The header has a checksum of its
// own, so a reader never trusts one that is half written.
const (
	magic      = "kcm index 4\n"
	headerSize = 1024
)

type header struct {
	content  xxh3.Uint128
	size     int64
	current  string
	outline  string
	slot     yamledit.Slot // of current-context; zero if there is none
	bodySize int
	bodySum  uint64
}

// encode fails for a current context whose name does not fit.
func (h header) encode() ([]byte, bool) {
	w := writer(magic)
	flow := uint64(0)
	if h.slot.Flow {
		flow = 1
	}
	for _, n := range []uint64{h.content.Hi, h.content.Lo, uint64(h.size), uint64(h.slot.Start), uint64(h.slot.End), flow, uint64(h.bodySize), h.bodySum} {
		w.number(n)
	}
	w.text(h.current, h.outline)
	if len(w) > headerSize-8 {
		return nil, false
	}
	w = append(w, make([]byte, headerSize-8-len(w))...)
	return binary.LittleEndian.AppendUint64(w, xxh3.Hash(w)), true
}

func readHeader(path string) (h header, ok bool) {
	data := readAt(path, 0, headerSize)
	if data == nil || xxh3.Hash(data[:headerSize-8]) != binary.LittleEndian.Uint64(data[headerSize-8:]) {
		return h, false
	}
	rest, ok := strings.CutPrefix(string(data), magic)
	if !ok {
		return h, false
	}
	r := reader(rest)
	h.content = xxh3.Uint128{Hi: r.number(), Lo: r.number()}
	h.size = int64(r.number())
	h.slot = yamledit.Slot{Start: int(r.number()), End: int(r.number()), Flow: r.number() == 1}
	h.bodySize, h.bodySum = int(r.number()), r.number()
	h.current, h.outline = r.text(), r.text()
	return h, true
}

func writeHeader(path string, h header) {
	if data, ok := h.encode(); ok {
		if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			// A header that was not written no longer matches the file, which is safe.
			_, _ = f.Write(data)
			_ = f.Close()
		}
	}
}

func readAt(path string, offset, size int) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(f, int64(offset), int64(size)), data); err != nil {
		return nil
	}
	return data
}

// A body is three tables, each a sequence of names and records in order of name.
type body struct{ contexts, clusters, users table }

type table string

func readBody(path string, h header) *body {
	data := readAt(path, headerSize, h.bodySize)
	if data == nil || xxh3.Hash(data) != h.bodySum {
		return nil
	}
	return decodeBody(data)
}

// decodeBody keeps data, which nothing may change afterwards. A copy would be a
// large part of the cost of a prompt.
func decodeBody(data []byte) *body {
	r := reader(unsafe.String(unsafe.SliceData(data), len(data)))
	return &body{table(r.text()), table(r.text()), table(r.text())}
}

func (t table) all(yield func(name string, record reader) bool) {
	for r := reader(t); r != "" && yield(r.text(), reader(r.text())); {
	}
}

func (t table) find(name string) (reader, bool) {
	for other, record := range t.all {
		if other == name {
			return record, true
		}
	}
	return "", false
}

type writer []byte

func (w *writer) number(n uint64) { *w = binary.AppendUvarint(*w, n) }

func (w *writer) text(values ...string) {
	for _, s := range values {
		w.number(uint64(len(s)))
		*w = append(*w, s...)
	}
}

func (w *writer) pairs(m map[string]string) {
	w.number(uint64(len(m)))
	for key, value := range m {
		w.text(key, value)
	}
}

// A reader is used only on bytes whose checksum has passed.
type reader string

func (r *reader) number() uint64 {
	n, width := binary.Uvarint([]byte((*r)[:min(len(*r), binary.MaxVarintLen64)]))
	*r = (*r)[width:]
	return n
}

func (r *reader) text() string {
	n := r.number()
	s := string((*r)[:n])
	*r = (*r)[n:]
	return s
}

func (r *reader) pairs() map[string]string {
	n := r.number()
	if n == 0 {
		return nil
	}
	m := make(map[string]string, n)
	for range n {
		key := r.text()
		m[key] = r.text()
	}
	return m
}
