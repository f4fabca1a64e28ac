// Package yamledit changes values in a YAML or JSON file and leaves every other
// byte alone: comments, order, indentation, quoting, line ends and encoding.
//
// It reads a file the way kubectl does. Only the first document counts, the
// last of two equal keys wins, and a merge key overrides the keys above it.
// An edit never reaches a second place through an anchor: the aliases get a
// copy of the old value first.
//
// YAML has corners, such as a block scalar that ends a file, where an edit
// beside a value changes that value. Callers must check the result.
package yamledit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"kcm/internal/text/decode"
)

// A Doc is a parsed file and the edits made to it so far.
type Doc struct {
	src    []byte            // UTF-8, without a byte order mark
	marked encoding.Encoding // how to write a file that had such a mark, or nil
	root   *Node
	layout layout
}

// layout is how the file is written, for new text to follow.
type layout struct {
	eol       string
	step      int // how far a mapping stands in from its key
	dashStep  int // the same for a sequence; 0 in kubectl's files
	json      bool
	multiline bool // JSON with one member a line
}

// markedAs returns the encoder that gives a file its byte order mark back.
func markedAs(src []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(src, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(src, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(src, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// Parse reads the first document of src.
func Parse(src []byte) (*Doc, error) {
	if err := CheckValues(src); err != nil {
		return nil, err
	}
	text := decode.Text(src)
	d := &Doc{src: text, marked: markedAs(src), layout: layout{eol: "\n", dashStep: -1}}
	if i := bytes.IndexAny(text, "\r\n"); i >= 0 && text[i] == '\r' {
		d.layout.eol = "\r"
		if bytes.HasPrefix(text[i:], []byte("\r\n")) {
			d.layout.eol = "\r\n"
		}
	}

	var tree yaml.Node
	switch err := yaml.NewDecoder(bytes.NewReader(text)).Decode(&tree); {
	case errors.Is(err, io.EOF):
		d.root = &Node{sourced: true, plain: true, start: len(text), end: len(text)}
	case err != nil:
		return nil, explain(text, err)
	default:
		if d.root, err = locate(text, tree.Content[0], &d.layout); err != nil {
			return nil, err
		}
	}
	if d.root.flow && json.Valid(text) {
		d.layout.json = true
		if items := d.root.items; len(items) > 0 {
			d.layout.multiline = bytes.ContainsAny(text[d.root.start:items[0].start], "\r\n")
		}
	}
	if d.layout.step == 0 {
		d.layout.step = 2
	}
	d.layout.dashStep = max(d.layout.dashStep, 0)
	return d, nil
}

// Root returns the top node, for reading.
func (d *Doc) Root() *Node { return d.root.resolve() }

// Edit returns the top mapping, for changing. An empty file gets one.
func (d *Doc) Edit() *Node { return d.root.open(Mapping) }

// Split returns the file as UTF-8, cut after the first document's last value.
func (d *Doc) Split() (head, rest []byte) { return d.src[:d.root.end], d.src[d.root.end:] }

// Truncate drops the last n bytes of the rest.
func (d *Doc) Truncate(n int) { d.src = d.src[:len(d.src)-n] }

// Bytes returns the file with the edits made.
func (d *Doc) Bytes() ([]byte, error) {
	r := renderer{src: d.src, layout: d.layout}
	r.root(d.root)
	out, err := r.apply()
	// A removed line takes the break before it, and the file's first line has none.
	if top := lineStart(d.src, 0); err == nil && d.root.kind == Mapping && !d.root.flow && d.root.replacement == nil &&
		d.root.items[0].removed && lineStart(d.src, d.root.items[0].start) == top {
		if rest, blank := bytes.CutPrefix(out[top:], []byte(d.layout.eol)); blank {
			out = append(out[:top], rest...)
		}
	}
	if err != nil || d.marked == nil {
		return out, err
	}
	return d.marked.NewEncoder().Bytes(out)
}

// A Slot is the place of one scalar, which can be rewritten without parsing the
// file again.
type Slot struct {
	Start, End int
	Flow       bool
}

// Slot returns the place of a top-level key's value, if replacing those bytes
// is all that [Node.Set] would do.
func (d *Doc) Slot(key string) (Slot, bool) {
	if d.marked != nil || d.root.kind != Mapping || d.root.irregular {
		return Slot{}, false
	}
	it, inherited := d.root.find(key)
	if it == nil || inherited {
		return Slot{}, false
	}
	v := it.value
	if v.kind != Scalar || v.target != nil || v.start != v.body || v.start == v.end || bytes.ContainsAny(d.src[v.start:v.end], "\r\n|>") {
		return Slot{}, false
	}
	return Slot{v.start, v.end, d.root.flow}, true
}

// Fill returns the text that replaces the value old in the slot with value.
func (s Slot) Fill(src []byte, old, value string) string {
	var quote byte
	if c := src[s.Start]; c == '"' || c == '\'' {
		// Quotes that were a matter of taste stay; those the old value needed go.
		if s.Flow || canBePlain(old, false) || s.End < len(src) && src[s.End] == '#' {
			quote = c
		}
	}
	return scalarText(value, quote, s.Flow)
}
