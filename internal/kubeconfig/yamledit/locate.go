package yamledit

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrRunaway is returned for a document that would take all the memory or time.
var ErrRunaway = errors.New("aliases or nesting grow without bound")

const (
	maxDepth = 200
	// maxAliased caps what aliases may add, in bytes, with nodeCost for each node.
	maxAliased = 64 << 20
	nodeCost   = 64
)

// A locator finds where each node ends. The YAML library gives the tree and
// where nodes begin, but no ends, so this follows that tree through the text.
type locator struct {
	src     []byte
	at      int
	layout  *layout
	anchors map[*yaml.Node]anchored
	size    int
	aliased int
}

type anchored struct {
	node *Node
	size int
}

// locate builds the tree.
func locate(src []byte, top *yaml.Node, layout *layout) (*Node, error) {
	l := &locator{src: src, layout: layout, anchors: map[*yaml.Node]anchored{}}
	for l.skip(); l.peek() == '%'; l.skip() {
		l.skipLine()
	}
	if l.indicator("---") {
		l.at += 3
	}
	return l.node(top, 0)
}

func (l *locator) peek() byte {
	if l.at < len(l.src) {
		return l.src[l.at]
	}
	return 0
}

func (l *locator) take(s string) bool {
	if !bytes.HasPrefix(l.src[l.at:], []byte(s)) {
		return false
	}
	l.at += len(s)
	return true
}

// indicator reports whether s stands here with white space after it.
func (l *locator) indicator(s string) bool {
	rest, ok := bytes.CutPrefix(l.src[l.at:], []byte(s))
	return ok && (len(rest) == 0 || blankWidth(rest) > 0)
}

// blankWidth returns the length of the space or line break that starts b.
func blankWidth[T string | []byte](b T) int {
	switch {
	case len(b) == 0:
	case b[0] == ' ' || b[0] == '\t' || b[0] == '\n' || b[0] == '\r':
		return 1
	case b[0] == 0xc2 && len(b) > 1 && b[1] == 0x85:
		return 2
	case b[0] == 0xe2 && len(b) > 2 && b[1] == 0x80 && (b[2] == 0xa8 || b[2] == 0xa9):
		return 3
	}
	return 0
}

func (l *locator) skipBlanks() {
	for w := blankWidth(l.src[l.at:]); w > 0; w = blankWidth(l.src[l.at:]) {
		l.at += w
	}
}

func (l *locator) skipLine() {
	for c := l.peek(); c != 0 && (c == ' ' || c == '\t' || blankWidth(l.src[l.at:]) == 0); c = l.peek() {
		l.at++
	}
}

// skip passes white space and comments.
func (l *locator) skip() {
	for l.skipBlanks(); l.peek() == '#'; l.skipBlanks() {
		l.skipLine()
	}
}

// next skips to the next token and takes it if it is s. If not, it stays put.
func (l *locator) next(s string) bool {
	from := l.at
	l.skip()
	if l.take(s) {
		return true
	}
	l.at = from
	return false
}

func (l *locator) node(y *yaml.Node, depth int) (*Node, error) {
	n := &Node{sourced: true, line: y.Line, after: l.at, flow: y.Style&yaml.FlowStyle != 0}
	sizeBefore := l.size
	l.size += nodeCost + lengthInJSON(y.Value)
	if depth > maxDepth {
		return nil, ErrRunaway
	}
	empty := y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
	if !empty || y.Anchor != "" || y.Style != 0 {
		l.skip()
	}
	n.start = l.at
	l.properties(y, n, empty)
	n.body = l.at

	var err error
	switch y.Kind {
	case yaml.AliasNode:
		err = l.alias(y, n)
	case yaml.ScalarNode:
		n.text, n.plain = y.Value, y.Style&^yaml.TaggedStyle == 0
		if !empty && !l.scalar(y) {
			err = unsupported(y)
		}
	default:
		err = l.collection(y, n, depth)
	}
	n.end = l.at
	if y.Anchor != "" {
		l.anchors[y] = anchored{n, l.size - sizeBefore}
	}
	return n, err
}

func unsupported(y *yaml.Node) error {
	return &SyntaxError{y.Line, "this form of YAML cannot be edited in place", "write it as plain keys and lists"}
}

// properties passes the node's anchor and tag, in either order.
func (l *locator) properties(y *yaml.Node, n *Node, empty bool) {
	// The library does not report the bare tag "!".
	tagged := y.Style&yaml.TaggedStyle != 0 || y.Kind == yaml.ScalarNode && !empty
	anchor := y.Anchor != ""
	for range 2 {
		if anchor && l.next("&"+y.Anchor) {
			anchor = false
		} else if tagged && l.next("!") {
			from := l.at - 1
			for l.peek() != 0 && blankWidth(l.src[l.at:]) == 0 {
				l.at++
			}
			n.tag, tagged = string(l.src[from:l.at]), false
		}
	}
}

func (l *locator) alias(y *yaml.Node, n *Node) error {
	a, finished := l.anchors[y.Alias]
	l.size += a.size
	if l.aliased += a.size; !finished || l.aliased > maxAliased {
		return ErrRunaway
	}
	n.target = a.node
	a.node.aliases = append(a.node.aliases, n)
	if !l.take("*" + y.Value) {
		return unsupported(y)
	}
	return nil
}

func (l *locator) scalar(y *yaml.Node) bool {
	l.skip()
	switch {
	case y.Style&yaml.DoubleQuotedStyle != 0:
		for l.at++; l.at < len(l.src) && l.peek() != '"'; l.at++ {
			if l.peek() == '\\' {
				l.at++
			}
		}
		l.at = min(l.at, len(l.src))
		return l.take(`"`)
	case y.Style&yaml.SingleQuotedStyle != 0:
		for l.take("'"); l.at < len(l.src); {
			if l.take("''") {
				continue
			}
			if l.take("'") {
				return true
			}
			l.at++
		}
		return false
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		l.skipLine()
	default:
		if l.take(y.Value) {
			return true
		}
	}
	// Folding changes only white space, so the other characters show the end.
	for rest := y.Value; rest != ""; {
		if w := blankWidth(rest); w > 0 {
			rest = rest[w:]
			continue
		}
		l.skipBlanks()
		if !l.take(rest[:1]) {
			return false
		}
		rest = rest[1:]
	}
	return true
}

func (l *locator) collection(y *yaml.Node, n *Node, depth int) (err error) {
	n.kind = Sequence
	opener, closer, stride := "[", "]", 1
	if y.Kind == yaml.MappingNode {
		n.kind, opener, closer, stride = Mapping, "{", "}", 2
	}
	// A lone pair inside brackets, as in [a: b], is a mapping without braces.
	bracketed := n.flow && l.next(opener)
	n.irregular = n.flow && !bracketed

	n.items = make([]*item, 0, len(y.Content)/stride)
	for i := 0; i < len(y.Content); i += stride {
		l.skip()
		it := &item{start: l.at}
		if n.kind == Mapping {
			if l.indicator("?") || n.flow && l.peek() == '?' {
				l.at++
				n.irregular = true
			}
			if it.key, err = l.node(y.Content[i], depth+1); err != nil {
				return err
			}
			if !l.next(":") {
				n.irregular = true
			}
		} else if !n.flow && !l.take("-") {
			return unsupported(y)
		}
		it.open = l.at
		if it.value, err = l.node(y.Content[i+stride-1], depth+1); err != nil {
			return err
		}
		n.items = append(n.items, it)
		l.learn(n, it, depth)
		if bracketed {
			l.next(",")
		}
	}
	if bracketed && !l.next(closer) {
		return unsupported(y)
	}
	return nil
}

// learn takes the file's indentation from the first place that shows it.
func (l *locator) learn(n *Node, it *item, depth int) {
	if n.flow {
		if depth == 0 && len(n.items) == 1 && startsLine(l.src, it.start) {
			l.layout.step = column(l.src, it.start)
		}
		return
	}
	v := it.value
	if it.key == nil || v.flow || len(v.items) == 0 {
		return
	}
	switch {
	case v.kind == Mapping && l.layout.step == 0:
		l.layout.step = max(0, column(l.src, v.items[0].start)-column(l.src, it.start))
	case v.kind == Sequence && (l.layout.dashStep < 0 || depth == 0):
		l.layout.dashStep = column(l.src, v.items[0].start) - column(l.src, it.start)
	}
}

func lineStart(src []byte, at int) int {
	for at > 0 && src[at-1] != '\n' && src[at-1] != '\r' {
		at--
	}
	return at
}

func lineEnd(src []byte, at int) int {
	if i := bytes.IndexAny(src[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(src)
}

func column(src []byte, at int) int { return at - lineStart(src, at) }

func startsLine(src []byte, at int) bool {
	for at > 0 && (src[at-1] == ' ' || src[at-1] == '\t') {
		at--
	}
	return at == 0 || strings.IndexByte("\r\n", src[at-1]) >= 0
}
