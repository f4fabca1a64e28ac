package yamledit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Kind is the shape of a node.
type Kind uint8

// The shapes. An alias reads as the node it names.
const (
	Scalar Kind = iota
	Mapping
	Sequence
)

// A Node is a value in a file, or a new one. The reading methods accept nil.
type Node struct {
	kind  Kind
	text  string
	plain bool   // unquoted, so its type depends on its text
	tag   string // as written, if it was
	items []*item

	// The rest is set on nodes that come from the file.
	sourced          bool
	line             int
	after            int // the end of the token before
	start, body, end int // body is start without the anchor and tag
	flow             bool
	irregular        bool // written in a form that is only replaced whole
	target           *Node
	aliases          []*Node
	replacement      *Node
}

// An item is a mapping's pair, or a sequence's element with no key.
type item struct {
	key, value *Node
	start      int // the key or the dash
	open       int // just after the colon or the dash
	added      bool
	removed    bool
}

// New returns a new, empty mapping or sequence.
func New(kind Kind) *Node { return &Node{kind: kind} }

// String returns a new string.
func String(s string) *Node { return &Node{text: s} }

// FromJSON returns a new node with its keys sorted, as kubectl writes them.
func FromJSON(data []byte) (*Node, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return fromTokens(dec)
}

func fromTokens(dec *json.Decoder) (*Node, error) {
	token, err := dec.Token()
	if err != nil {
		return nil, err
	}
	switch t := token.(type) {
	case string:
		return String(t), nil
	case nil:
		return &Node{text: "null", plain: true}, nil
	case json.Delim:
		n := &Node{kind: Sequence}
		if t == '{' {
			n.kind = Mapping
		}
		for dec.More() {
			it := &item{added: true}
			if n.kind == Mapping {
				if it.key, err = fromTokens(dec); err != nil {
					return nil, err
				}
			}
			if it.value, err = fromTokens(dec); err != nil {
				return nil, err
			}
			n.items = append(n.items, it)
		}
		if n.kind == Mapping {
			slices.SortFunc(n.items, byKey)
		}
		_, err = dec.Token()
		return n, err
	}
	return &Node{text: fmt.Sprint(token), plain: true}, nil
}

func byKey(a, b *item) int { return strings.Compare(a.key.Text(), b.key.Text()) }

func (n *Node) resolve() *Node {
	switch {
	case n.replacement != nil:
		return n.replacement.resolve()
	case n.target != nil:
		return n.target.resolve()
	}
	return n
}

// Is reports whether n exists and has the given shape.
func (n *Node) Is(kind Kind) bool { return n != nil && n.resolve().kind == kind }

// Text returns a scalar's text, whatever its type.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.resolve().text
}

// Bare reports whether n is a scalar with no quotes and no tag.
func (n *Node) Bare() bool { return n.Is(Scalar) && n.resolve().plain && n.resolve().tag == "" }

// Null reports whether n is missing or null.
func (n *Node) Null() bool {
	return n == nil || n.Bare() && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, n.Text())
}

// Line returns the line on which n starts, or 0 for a new node.
func (n *Node) Line() int {
	if n == nil {
		return 0
	}
	return n.line
}

// Get returns the value of a mapping's key, or nil.
func (n *Node) Get(key string) *Node {
	if !n.Is(Mapping) {
		return nil
	}
	if it, _ := n.resolve().find(key); it != nil {
		return it.value
	}
	return nil
}

// Pairs yields a mapping's keys and values in order: repeated keys each time,
// and merged keys in the merge key's place.
func (n *Node) Pairs() iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		if n.Is(Mapping) {
			n.resolve().pairs(false, func(it *item, _ bool) bool { return yield(it.key, it.value) })
		}
	}
}

// Elements returns a sequence's values.
func (n *Node) Elements() []*Node {
	if !n.Is(Sequence) {
		return nil
	}
	var values []*Node
	for _, it := range n.resolve().items {
		if !it.removed {
			values = append(values, it.value)
		}
	}
	return values
}

func (it *item) merges() bool { return it.key.Bare() && it.key.Text() == "<<" }

func (n *Node) pairs(inherited bool, yield func(it *item, inherited bool) bool) bool {
	for _, it := range n.items {
		switch {
		case it.removed:
		case it.merges():
			// Of several merged mappings the first wins, so it comes last.
			sources := append(it.value.Elements(), it.value)
			for _, source := range slices.Backward(sources) {
				if source.Is(Mapping) && !source.resolve().pairs(true, yield) {
					return false
				}
			}
		case !yield(it, inherited):
			return false
		}
	}
	return true
}

// find returns the pair that decides key, and whether a merge key brought it.
func (n *Node) find(key string) (found *item, inherited bool) {
	n.pairs(false, func(it *item, merged bool) bool {
		if it.key.Is(Scalar) && it.key.Text() == key {
			found, inherited = it, merged
		}
		return true
	})
	return found, inherited
}

// Equal reports whether two new nodes hold the same values in the same order.
func Equal(a, b *Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.kind == b.kind && a.text == b.text && a.plain == b.plain && a.tag == b.tag &&
		slices.EqualFunc(a.items, b.items, func(x, y *item) bool { return Equal(x.key, y.key) && Equal(x.value, y.value) })
}

// Copy returns a new node with n's value, and no aliases or merge keys.
func (n *Node) Copy() *Node {
	n = n.resolve()
	c := &Node{kind: n.kind, text: n.text, plain: n.plain, tag: n.tag}
	for _, v := range n.Elements() {
		c.items = append(c.items, &item{value: v.Copy(), added: true})
	}
	for k, v := range n.Pairs() {
		c.items = append(c.items, &item{key: k.Copy(), value: v.Copy(), added: true})
	}
	if n.kind == Mapping && n.sourced {
		seen := map[string]bool{}
		for _, it := range slices.Backward(c.items) {
			it.removed, seen[it.key.text] = seen[it.key.text], true
		}
		c.items = slices.DeleteFunc(c.items, func(it *item) bool { return it.removed })
	}
	return c
}
