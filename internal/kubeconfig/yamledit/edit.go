package yamledit

import "slices"

// The methods here may be called only on what [Doc.Edit], [Node.Edit] or an
// [Element] returned. That way every anchor above the change has been released.

// release gives each alias of n a copy of the value that n has now.
func (n *Node) release() {
	for _, alias := range n.aliases {
		if alias.replacement == nil {
			alias.replacement = n.Copy()
		}
	}
	n.aliases = nil
}

// releaseAll prepares n for leaving the file.
func (n *Node) releaseAll() {
	if n == nil || !n.sourced {
		return
	}
	n.release()
	for _, it := range n.items {
		it.key.releaseAll()
		it.value.releaseAll()
	}
}

func (n *Node) replace(with *Node) {
	n.releaseAll()
	n.replacement = with
}

// open returns a node of the given kind that stands for n and is safe to change.
func (n *Node) open(kind Kind) *Node {
	switch {
	case !n.Is(kind):
		n.replace(&Node{kind: kind})
	case n.replacement != nil:
	case n.target != nil || n.irregular:
		n.replace(n.Copy())
	default:
		n.release()
	}
	return n.resolve()
}

func (it *item) remove() {
	it.key.releaseAll()
	it.value.releaseAll()
	it.removed = true
}

// Edit returns the mapping or sequence under key, for changing. A value that is
// missing or of another kind becomes an empty one.
func (n *Node) Edit(key string, kind Kind) *Node {
	it, inherited := n.find(key)
	switch {
	case it == nil:
		n.Set(key, &Node{kind: kind})
	case inherited:
		n.Set(key, it.value.Copy())
	}
	return n.Get(key).open(kind)
}

// Set gives key a new value. A new key keeps sorted keys sorted, and otherwise
// goes last.
func (n *Node) Set(key string, value *Node) {
	it, inherited := n.find(key)
	if it != nil && !inherited {
		it.value.replace(value)
		return
	}
	added := &item{key: String(key), value: value, added: true}
	at := len(n.items)
	if !inherited && slices.IsSortedFunc(n.items, byKey) {
		// Text can only be placed after some line of the mapping.
		if i, _ := slices.BinarySearchFunc(n.items, added, byKey); i > 0 || !n.sourced {
			at = i
		}
	}
	n.items = slices.Insert(n.items, at, added)
}

// Delete removes key, every time it appears.
func (n *Node) Delete(key string) {
	for i := 0; i < len(n.items); i++ {
		switch it := n.items[i]; {
		case it.removed:
		case it.merges():
			// The key cannot be taken out of a merge, so the merge is spelled out.
			if merged := (&Node{kind: Mapping, sourced: true, items: []*item{it}}); merged.Get(key) != nil {
				pairs := slices.DeleteFunc(merged.Copy().items, func(p *item) bool {
					_, inherited := n.find(p.key.text)
					return !inherited
				})
				it.remove()
				n.items = slices.Insert(n.items, i+1, pairs...)
			}
		case it.key.Is(Scalar) && it.key.Text() == key:
			it.remove()
		}
	}
}

// DropOverridden removes the pairs that a later pair with the same key hides.
func (n *Node) DropOverridden(key string) {
	last, _ := n.find(key)
	for _, it := range n.items {
		if it != last && !it.removed && it.key.Text() == key {
			it.remove()
		}
	}
}

// Append adds an element to a sequence.
func (n *Node) Append(value *Node) {
	n.items = append(n.items, &item{value: value, added: true})
}

// An Element is one place in a sequence.
type Element struct{ it *item }

// Places returns a sequence's elements, for changing.
func (n *Node) Places() []Element {
	var places []Element
	for _, it := range n.items {
		if !it.removed {
			places = append(places, Element{it})
		}
	}
	return places
}

// Place returns the element at i, counting those that were removed too.
func (n *Node) Place(i int) Element { return Element{n.items[i]} }

// Value returns the element, for reading.
func (e Element) Value() *Node { return e.it.value }

// Edit is [Node.Edit] for an element.
func (e Element) Edit(kind Kind) *Node { return e.it.value.open(kind) }

// Set replaces the element.
func (e Element) Set(value *Node) { e.it.value.replace(value) }

// Remove takes the element out of its sequence.
func (e Element) Remove() { e.it.remove() }
