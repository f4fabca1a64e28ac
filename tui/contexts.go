package tui

import (
	"cmp"
	"slices"
	"strings"

	"kcm/internal/text"
	"kcm/merge"
)

// A contextPage is the list of contexts.
type contextPage struct {
	list
	measures
	// rowCount is the number of rows when nothing is typed.
	rowCount int
}

// newContextPage gives each context a row, or with byCluster each cluster.
func newContextPage(p Picker, byCluster bool) *contextPage {
	page := &contextPage{rowCount: len(p.Contexts)}
	page.items = make([]item, 0, len(p.Contexts))
	for _, c := range inOrder(p) {
		it := item{
			name: text.Safe(c.Name), context: c, current: c.Current,
			level: p.levelOf(*c), favourite: slices.Contains(p.Favourites, c.Name),
		}
		it.protected = it.level != ""
		it.foldedName, it.foldedFacts = fold(it.name), fold(searchable(c))
		for _, alias := range p.Aliases[c.Name] {
			alias = fold(text.Safe(alias))
			it.aliases, it.foldedFacts = append(it.aliases, alias), it.foldedFacts+" "+alias
		}
		page.items = append(page.items, it)
	}
	if byCluster {
		page.rowCount = groupByCluster(page.items)
	}
	page.measures = measure(page.items, p.Aliases)
	page.input.insert(p.Query)
	page.filter()
	return page
}

// levelOf returns the label of a protected context, and "" for any other.
func (p Picker) levelOf(c merge.Context) string {
	switch {
	case !p.Protected(c):
		return ""
	case p.Level == nil:
		return protectedLabel
	}
	return cmp.Or(text.Safe(p.Level(c)), protectedLabel)
}

// noun is what a row stands for.
func (p *contextPage) noun() string {
	if p.rowCount < len(p.items) {
		return "cluster"
	}
	return "context"
}

func (p *contextPage) filter() {
	p.list.filter()
	p.shown = onePerCluster(p.shown, p.query)
}

// inOrder puts the current context first, then the favourites, then the recent ones.
func inOrder(p Picker) []*merge.Context {
	// Places are negative, so that the zero of all other contexts comes last.
	place := make(map[string]int, len(p.Recent))
	for i, name := range slices.Backward(p.Recent) {
		place[name] = i - len(p.Recent)
	}
	band := len(p.Recent) + 1
	for _, name := range p.Favourites {
		if place[name] > -band {
			place[name] -= band
		}
	}
	ordered := make([]*merge.Context, len(p.Contexts))
	for i := range p.Contexts {
		ordered[i] = &p.Contexts[i]
		if ordered[i].Current {
			place[ordered[i].Name] = -2 * band
		}
	}
	slices.SortFunc(ordered, func(a, b *merge.Context) int {
		return cmp.Or(place[a.Name]-place[b.Name], strings.Compare(a.Name, b.Name))
	})
	unplaced := slices.IndexFunc(ordered, func(c *merge.Context) bool { return place[c.Name] == 0 })
	if unplaced >= 0 {
		putReadersFirst(ordered[unplaced:])
	}
	return ordered
}

// searchable leaves out the namespace: a test cluster left in namespace "prod"
// must not answer to "prod".
func searchable(c *merge.Context) string {
	var b strings.Builder
	b.Grow(128)
	b.WriteString(c.Provider)
	for k, v := range c.Facts {
		if k == "stale" {
			v = k
		}
		b.WriteString(" " + v)
	}
	for k, v := range c.Tags {
		b.WriteString(" " + k + "=" + v)
	}
	return text.Safe(b.String())
}

// pressMarkKey reports whether key is one that marks contexts.
func (p *contextPage) pressMarkKey(key string) bool {
	switch key {
	case "tab":
		p.toggleMark(1)
	case "shift+tab":
		p.toggleMark(-1)
	case "ctrl+t":
		anyUnmarked := slices.ContainsFunc(p.shown, func(it *item) bool { return !it.marked })
		for _, it := range p.shown {
			it.marked = anyUnmarked
		}
	default:
		return false
	}
	return true
}

func (p *contextPage) toggleMark(thenMove int) {
	if it := p.selected(); it != nil {
		it.marked = !it.marked
		p.move(thenMove)
	}
}

// marked includes the contexts that the filter now hides.
func (p *contextPage) marked() []merge.Context {
	var marked []merge.Context
	for i := range p.items {
		if p.items[i].marked {
			marked = append(marked, *p.items[i].context)
		}
	}
	return marked
}
