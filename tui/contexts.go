package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"kcm/internal/text"
	"kcm/merge"
)

const (
	protectedLabel = "protected"
	// gutter holds the cursor and the mark of the current row.
	gutter = 4
	gap    = 2
	// nameComfort is the width that names keep before other columns get any.
	nameComfort = 44
)

// A column is one fact about every context.
type column struct {
	title string
	// value is not yet safe to draw.
	value func(*merge.Context) string
	// unsearched columns show no highlights.
	unsearched bool
	// keep is the order in which columns get room, and limit is the most they get.
	keep, limit int
	width       int
}

func newColumns() []column {
	return []column{
		{title: "NAMESPACE", keep: 2, limit: 24, unsearched: true, value: func(c *merge.Context) string { return c.Namespace }},
		{title: "ACCOUNT", keep: 0, limit: 24, value: func(c *merge.Context) string {
			return cmp.Or(c.Facts["accountName"], c.Facts["account"])
		}},
		{title: "REGION", keep: 1, limit: 24, value: func(c *merge.Context) string { return c.Facts["region"] }},
		{title: "ROLE", keep: 3, limit: 24, value: roleName},
		{title: "SOURCE", keep: 4, limit: 12, value: func(c *merge.Context) string { return c.Provider }},
		{title: "VERSION", keep: 5, limit: 12, value: func(c *merge.Context) string { return c.Facts["version"] }},
	}
}

func roleName(c *merge.Context) string {
	role := c.Facts["role"]
	return role[strings.LastIndexByte(role, '/')+1:]
}

// A contextPage is the table of contexts. Its widths come from all of them, so
// that columns stand still while the filter changes.
type contextPage struct {
	list
	columns              []column
	nameWidth, tagsWidth int
	anyProtected         bool
}

func newContextPage(p Picker) *contextPage {
	page := &contextPage{columns: newColumns()}
	page.items = make([]item, 0, len(p.Contexts))
	for _, c := range inOrder(p.Contexts, p.Recent) {
		it := item{name: text.Safe(c.Name), context: c, current: c.Current, protected: p.Protected(*c)}
		it.foldedName, it.foldedFacts = fold(it.name), fold(searchable(c))
		page.items = append(page.items, it)
		page.measure(&it)
	}
	page.input.insert(p.Query)
	page.filter()
	return page
}

func inOrder(contexts []merge.Context, recent []string) []*merge.Context {
	// Places are negative, so that the zero of all other contexts comes last.
	place := make(map[string]int, len(recent))
	for i, name := range slices.Backward(recent) {
		place[name] = i - len(recent)
	}
	ordered := make([]*merge.Context, len(contexts))
	for i := range contexts {
		ordered[i] = &contexts[i]
		if contexts[i].Current {
			place[contexts[i].Name] = -len(recent) - 1
		}
	}
	slices.SortFunc(ordered, func(a, b *merge.Context) int {
		return cmp.Or(place[a.Name]-place[b.Name], strings.Compare(a.Name, b.Name))
	})
	return ordered
}

// searchable leaves out the namespace: a test cluster left in namespace "prod"
// must not answer to "prod".
func searchable(c *merge.Context) string {
	var b strings.Builder
	b.Grow(128)
	b.WriteString(c.Provider)
	for _, v := range c.Facts {
		b.WriteString(" " + v)
	}
	for k, v := range c.Tags {
		b.WriteString(" " + k + "=" + v)
	}
	return text.Safe(b.String())
}

func (p *contextPage) measure(it *item) {
	p.nameWidth = max(p.nameWidth, width(it.name))
	p.anyProtected = p.anyProtected || it.protected
	for i := range p.columns {
		col := &p.columns[i]
		if v := col.value(it.context); v != "" {
			col.width = min(max(col.width, len(col.title), width(text.Safe(v))), col.limit)
		}
	}
	tags := -1
	for k, v := range it.context.Tags {
		tags += len(k) + len(v) + 2
	}
	p.tagsWidth = max(p.tagsWidth, tags)
}

// A table is the columns that fit a width.
type table struct {
	nameWidth, tagsWidth int
	labelled             bool
	columns              []column
	width                int
}

func (p *contextPage) table(room int) table {
	t := table{labelled: p.anyProtected, width: gutter}
	if t.labelled {
		t.width += gap + len(protectedLabel)
	}
	t.nameWidth = max(min(max(p.nameWidth, len("NAME")), nameComfort, room-t.width), 1)
	t.width += t.nameWidth

	t.columns = slices.Clone(p.columns)
	for keep := range t.columns {
		col := &t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.keep == keep })]
		if col.width > 0 && t.width+gap+col.width <= room {
			t.width += gap + col.width
		} else {
			col.width = 0
		}
	}
	t.columns = slices.DeleteFunc(t.columns, func(c column) bool { return c.width == 0 })

	more := max(min(p.nameWidth-t.nameWidth, room-t.width), 0)
	t.nameWidth += more
	t.width += more
	// Tags take what is left, if that is enough to read.
	if left := room - t.width - gap; p.tagsWidth > 0 && left >= min(max(p.tagsWidth, len("TAGS")), 16) {
		t.tagsWidth = min(max(p.tagsWidth, len("TAGS")), left)
		t.width += gap + t.tagsWidth
	}
	return t
}

func (t table) header(th *theme) string {
	line := spaces(gutter) + pad("NAME", t.nameWidth)
	if t.labelled {
		line += spaces(gap + len(protectedLabel))
	}
	for _, col := range t.columns {
		line += spaces(gap) + pad(col.title, col.width)
	}
	if t.tagsWidth > 0 {
		line += spaces(gap) + "TAGS"
	}
	return th.faint.Render(strings.TrimRight(line, " "))
}

func (t table) row(th *theme, q query, it *item, selected bool) string {
	name, facts := rowStyles(th, it, selected)
	line := pad(clipMiddle(th.paint(it.name, q.marks(it.name, true), name), t.nameWidth), t.nameWidth)
	if it.protected {
		line += spaces(gap) + name.Render(protectedLabel)
	} else if t.labelled {
		line += spaces(gap + len(protectedLabel))
	}
	for _, col := range t.columns {
		value := text.Safe(col.value(it.context))
		var marks []bool
		if !col.unsearched {
			marks = q.marks(value, false)
		}
		line += spaces(gap) + pad(th.paint(value, marks, facts), col.width)
	}
	if t.tagsWidth > 0 {
		line += spaces(gap) + clip(paintTags(th, q, it.context, facts), t.tagsWidth)
	}
	return line
}

// rowStyles leaves the selected row's colour to its bar.
func rowStyles(th *theme, it *item, selected bool) (name, facts lipgloss.Style) {
	switch {
	case selected:
		return th.strong, th.plain
	case it.protected:
		return th.danger, th.faint
	case it.current:
		return th.good, th.faint
	}
	return th.plain, th.faint
}

// paintTags puts matching tags first, where clipping cannot hide why a row is
// listed.
func paintTags(th *theme, q query, c *merge.Context, base lipgloss.Style) string {
	var matching, others []string
	for k, v := range c.Tags {
		tag := text.Safe(k + "=" + v)
		if q.marks(tag, false) != nil {
			matching = append(matching, tag)
		} else {
			others = append(others, tag)
		}
	}
	slices.Sort(matching)
	slices.Sort(others)
	tags := strings.Join(append(matching, others...), " ")
	return th.paint(tags, q.marks(tags, false), base)
}
