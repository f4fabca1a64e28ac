package yamledit

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// A renderer turns the edits on a tree into replacements of byte ranges.
type renderer struct {
	layout
	src     []byte
	splices []splice
}

type splice struct {
	start, end int
	text       string
}

func (r *renderer) put(start, end int, text string) {
	r.splices = append(r.splices, splice{start, end, text})
}

func (r *renderer) apply() ([]byte, error) {
	// Insertions at one offset keep their order: the innermost was made first.
	slices.SortStableFunc(r.splices, func(a, b splice) int {
		if a.start != b.start {
			return a.start - b.start
		}
		return a.end - b.end
	})
	size := len(r.src)
	for _, s := range r.splices {
		size += len(s.text)
	}
	out, at := make([]byte, 0, size), 0
	for _, s := range r.splices {
		if s.start < at || s.end < s.start {
			return nil, errors.New("two edits overlap")
		}
		out = append(append(out, r.src[at:s.start]...), s.text...)
		at = s.end
	}
	return append(out, r.src[at:]...), nil
}

func (r *renderer) root(n *Node) {
	if n.replacement == nil {
		r.children(n)
		return
	}
	text := r.inline(n.resolve(), "", false)
	if n.resolve().filled() && !n.flow {
		text = strings.TrimPrefix(r.block(n.resolve(), 0), r.eol)
	}
	start := n.start
	if len(bytes.Trim(r.src[lineStart(r.src, start):start], " ")) > 0 {
		text = r.eol + text
	} else {
		start = lineStart(r.src, start)
	}
	if n.end == len(r.src) || lineEnd(r.src, n.end) > n.end {
		text += r.eol
	}
	r.put(start, n.end, text)
}

func (n *Node) filled() bool {
	return slices.ContainsFunc(n.items, func(it *item) bool { return !it.removed })
}

// children renders the edits inside a node that itself stays.
func (r *renderer) children(n *Node) {
	switch {
	case n.kind == Scalar:
	case n.flow:
		r.flowItems(n)
	default:
		r.blockItems(n)
	}
}

// kept renders the edits inside an item that stays.
func (r *renderer) kept(parent *Node, it *item) {
	if it.key != nil && it.key.replacement != nil {
		r.put(it.key.start, it.key.end, r.inline(it.key.resolve(), "", true))
	} else if it.key != nil {
		r.children(it.key)
	}
	old, v := it.value, it.value.resolve()
	inline := parent.flow || parent.irregular
	if old.replacement == nil {
		// An empty [] or {} among blocks becomes a block when it is filled.
		if !inline && old.flow && old.filled() && !slices.ContainsFunc(old.items, func(it *item) bool { return !it.added }) {
			r.replaceByBlock(it, old)
		} else {
			r.children(old)
		}
		return
	}
	switch {
	case v.filled() && !inline && (!old.flow || len(old.items) == 0):
		r.replaceByBlock(it, v)
	case old.start == old.end || old.kind != Scalar && !old.flow:
		r.put(it.open, old.end, " "+r.inline(v, r.margin(it.start), inline))
	case old.kind == Scalar && v.kind == Scalar && !v.plain && v.tag == "" && !r.json:
		r.put(old.start, old.end, Slot{old.start, old.end, inline}.Fill(r.src, old.text, v.text))
	default:
		r.put(old.start, old.end, r.inline(v, r.margin(it.start), inline))
	}
}

func (r *renderer) replaceByBlock(it *item, v *Node) {
	indent := column(r.src, it.start)
	if it.key == nil {
		r.put(it.open, it.value.end, r.afterDash(v, indent))
		return
	}
	r.put(it.open, it.value.end, "")
	end := lineEnd(r.src, it.value.end)
	r.put(end, end, r.afterKey(v, indent))
}

// margin returns the white space that starts the line, where JSON needs it.
func (r *renderer) margin(at int) string {
	if !r.multiline {
		return ""
	}
	line := r.src[lineStart(r.src, at):at]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

func (r *renderer) blockItems(n *Node) {
	indent := column(r.src, n.items[0].start)
	if !n.filled() {
		// The brackets go where the collection began: after its key or dash.
		at := n.body
		if n.start == n.body {
			at = n.after
		}
		r.put(at, at, " "+r.inline(n, "", false))
	}
	end := 0
	for _, it := range n.items {
		if it.added {
			if !it.removed {
				r.put(end, end, r.blockItem(it, indent))
			}
			continue
		}
		end = r.blockEnd(it, indent)
		switch start := lineStart(r.src, it.start); {
		case !it.removed:
			r.kept(n, it)
		case start > 0 && startsLine(r.src, it.start):
			r.put(len(bytes.TrimSuffix(bytes.TrimSuffix(r.src[:start], []byte("\n")), []byte("\r"))), end, "")
		default:
			r.put(it.start, end, "")
		}
	}
}

// blockEnd returns the end of an item's last line, counting the comment lines
// that are indented under it.
func (r *renderer) blockEnd(it *item, indent int) int {
	end := lineEnd(r.src, it.value.end)
	for {
		line := bytes.TrimPrefix(bytes.TrimPrefix(r.src[end:], []byte("\r")), []byte("\n"))
		text := bytes.TrimLeft(line, " ")
		if len(line)-len(text) <= indent || len(text) == 0 || text[0] != '#' {
			return end
		}
		end = lineEnd(r.src, len(r.src)-len(text))
	}
}

func (r *renderer) flowItems(n *Node) {
	stays := func(it *item) bool { return !it.added && !it.removed }
	first := slices.IndexFunc(n.items, stays)
	if first < 0 {
		if len(n.items) > 0 {
			start := n.body + bytes.IndexAny(r.src[n.body:], "[{")
			r.put(start, n.end, r.inline(n, r.margin(start), true))
		}
		return
	}
	// separator is worked out on first use: most collections need none.
	separator := func() string {
		switch start := n.items[first].start; {
		case startsLine(r.src, start):
			return "," + r.eol + string(r.src[lineStart(r.src, start):start])
		case r.json:
			return ","
		}
		return ", "
	}
	head := n.items[first].start
	if first > 0 {
		r.put(n.items[0].start, head, "")
	}
	end := 0 // of the last item from the file
	for i, it := range n.items {
		switch {
		case it.added && it.removed:
		case it.added && i < first:
			r.put(head, head, r.inlineItem(it, r.margin(head))+separator())
		case it.added:
			r.put(end, end, separator()+r.inlineItem(it, r.margin(head)))
		case i < first:
		case it.removed:
			r.put(end, it.value.end, "")
			end = it.value.end
		default:
			r.kept(n, it)
			end = it.value.end
		}
	}
}
