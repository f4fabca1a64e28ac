package tui

import (
	"cmp"
	"slices"

	"kcm/merge"
)

// An item is a context or a namespace. Its texts are safe to draw.
type item struct {
	name string
	// foldedFacts is what is searched besides the name.
	foldedName, foldedFacts string
	// aliases are folded.
	aliases            []string
	current, protected bool
	favourite, marked  bool
	// level is the label of a protected context.
	level string
	// cluster is set on a context that shares its row with others.
	cluster *cluster

	// context or namespace is what choosing the item returns.
	context   *merge.Context
	namespace string
	// typed marks a namespace that is the query itself.
	typed bool
}

// A list is items, a filter over them and a cursor.
type list struct {
	items []item
	input input
	query query
	// shown are the items that match, best first, and in the order of items
	// where they match equally well.
	shown       []*item
	cursor, top int
}

// filter applies the input and puts the cursor on the best match.
func (l *list) filter() {
	type match struct {
		rank
		index int
	}
	l.query = newQuery(l.input.String(), l.items)
	matches := make([]match, 0, len(l.items))
	for i := range l.items {
		if r, ok := l.query.rank(&l.items[i]); ok {
			matches = append(matches, match{r, i})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(a.tier-b.tier, a.cost-b.cost, a.index-b.index)
	})
	l.shown, l.cursor, l.top = l.shown[:0], 0, 0
	for _, m := range matches {
		l.shown = append(l.shown, &l.items[m.index])
	}
}

func (l *list) selected() *item {
	if len(l.shown) == 0 {
		return nil
	}
	return l.shown[l.cursor]
}

func (l *list) move(by int) {
	l.cursor = max(min(l.cursor+by, len(l.shown)-1), 0)
}

// window scrolls as little as will keep the cursor among the rows it returns.
func (l *list) window(rows int) []*item {
	l.top = max(min(l.top, l.cursor, len(l.shown)-rows), l.cursor-rows+1, 0)
	return l.shown[l.top:min(l.top+rows, len(l.shown))]
}
