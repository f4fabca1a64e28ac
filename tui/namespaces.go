package tui

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kcm/internal/text"
	"kcm/merge"
)

// A namespacePage lists one context's namespaces.
type namespacePage struct {
	list
	context   *merge.Context
	protected bool

	refreshing bool
	// listed is set once the cluster has answered, and err if it could not.
	listed bool
	err    error
	// tallest keeps the frame from shrinking when a refresh finds fewer names.
	tallest int
}

func newNamespacePage(c *merge.Context, protected bool, cached []string, query string) *namespacePage {
	p := &namespacePage{context: c, protected: protected}
	p.input.insert(query)
	p.fill(append([]string{namespaceOf(c)}, cached...))
	return p
}

// fill puts the current namespace first and the rest by name.
func (p *namespacePage) fill(names []string) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	p.items = make([]item, 0, len(names))
	for _, name := range names {
		it := item{name: text.Safe(name), namespace: name, current: name == namespaceOf(p.context)}
		it.foldedName = fold(it.name)
		if it.current {
			p.items = slices.Insert(p.items, 0, it)
		} else if name != "" {
			p.items = append(p.items, it)
		}
	}
	p.tallest = max(p.tallest, len(p.items))
	p.filter()
}

// filter also offers the query itself, last, when no name contains it or the
// list may lack names.
func (p *namespacePage) filter() {
	p.list.filter()
	name := p.query.whole
	if len(validation.IsDNS1123Label(name)) > 0 ||
		slices.ContainsFunc(p.shown, func(it *item) bool { return it.namespace == name }) {
		return
	}
	if !p.listed || len(p.query.words) > 0 && p.query.words[0].loose {
		p.shown = append(p.shown, &item{name: name, namespace: name, typed: true})
	}
}

// refreshed leaves the cursor on its name, which the user may be about to choose.
func (p *namespacePage) refreshed(names []string, err error) {
	p.refreshing, p.listed, p.err = false, err == nil, err
	if err != nil {
		return
	}
	was := p.selected()
	p.fill(names)
	if was != nil && !was.typed {
		p.cursor = max(slices.IndexFunc(p.shown, func(it *item) bool { return it.namespace == was.namespace }), 0)
	}
}

func (p *namespacePage) row(th *theme, it *item, selected bool, room int) string {
	style, aside := rowStyles(th, it, selected)
	if it.typed {
		const note = "  as typed"
		return clipMiddle(style.Render(it.name), room-gutter-len(note)) + aside.Render(note)
	}
	return clipMiddle(th.paint(it.name, p.query.marks(it.name, true), style), room-gutter)
}

// note says how far the list can be trusted.
func (p *namespacePage) note() string {
	switch {
	case p.refreshing:
		return "asking the cluster" + ellipsis
	case p.err != nil:
		cause, _, _ := strings.Cut(p.err.Error(), "\n")
		return "not refreshed: " + text.Safe(cause)
	case p.listed:
		return "up to date"
	}
	return "not refreshed"
}
