package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"kcm/internal/index/selector"
	"kcm/internal/text"
	"kcm/internal/text/columns"
	"kcm/merge"
)

const (
	protectedLabel = "protected"
	staleLabel     = "stale"
	// gutter holds the cursor and the signs of a row.
	gutter = 4
	gap    = 2
	// nameComfort is the width that names keep before other columns get any.
	nameComfort = 64
	// leastTags is the least width at which tags can be read.
	leastTags = 16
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

	width int
	// informs is false for a column that is constant or repeats the name.
	informs bool
}

func newColumns(aliases map[string][]string) []column {
	return []column{
		{title: "ALIAS", keep: 0, limit: 16, value: func(c *merge.Context) string { return strings.Join(aliases[c.Name], ",") }},
		{title: "NAMESPACE", keep: 4, limit: 24, unsearched: true, value: func(c *merge.Context) string { return c.Namespace }},
		{title: "ACCOUNT", keep: 1, limit: 24, value: selector.Account},
		{title: "REGION", keep: 2, limit: 24, value: func(c *merge.Context) string { return c.Facts["region"] }},
		{title: "ROLE", keep: 3, limit: 24, value: selector.Role},
		{title: "SOURCE", keep: 6, limit: 12, value: func(c *merge.Context) string { return c.Provider }},
		{title: "VERSION", keep: 5, limit: 12, value: func(c *merge.Context) string { return c.Facts["version"] }},
	}
}

// measures are the widths that a table would like. They come from all contexts, so
// that columns stand still while the filter changes.
type measures struct {
	columns                                      []column
	nameWidth, rolesWidth, labelWidth, tagsWidth int
	// tagsInform is false if all contexts with tags have the same.
	tagsInform bool
}

func measure(items []item, aliases map[string][]string) measures {
	m := measures{columns: newColumns(aliases), nameWidth: len("NAME")}
	names, values := make([]string, len(items)), make([]string, len(items))
	var firstTags map[string]string
	for i := range items {
		it := &items[i]
		names[i] = it.context.Name
		m.nameWidth = max(m.nameWidth, width(it.name))
		m.labelWidth = max(m.labelWidth, width(labelOf(it)))
		if it.cluster != nil {
			m.rolesWidth = max(m.rolesWidth, len(moreRoles(it.cluster.size-1)))
		}
		if tags := it.context.Tags; len(tags) > 0 {
			if firstTags == nil {
				firstTags = tags
			}
			m.tagsInform = m.tagsInform || !maps.Equal(tags, firstTags)
			m.tagsWidth = max(m.tagsWidth, len("TAGS"), widthOfTags(tags))
		}
	}
	for c := range m.columns {
		col := &m.columns[c]
		for i := range items {
			if values[i] = col.value(items[i].context); values[i] != "" {
				col.width = min(max(col.width, len(col.title), width(text.Safe(values[i]))), col.limit)
			}
		}
		// That an alias exists is news, even if the name holds its letters.
		col.informs = col.title == "ALIAS" || columns.Informs(names, values)
	}
	return m
}

func widthOfTags(tags map[string]string) int {
	total := -1
	for k, v := range tags {
		total += len(k) + len(v) + len("= ")
	}
	return total
}

func labelOf(it *item) string {
	if selector.Stale(it.context) {
		return strings.TrimSpace(it.level + " " + staleLabel)
	}
	return it.level
}

// moreRoles follows the name in a row that holds n other contexts.
func moreRoles(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" +%d", n)
}

// A table is the columns that fit a width.
type table struct {
	measures
	width, room int
}

// table gives room to the labels, the names, the columns that inform and the tags,
// in that order. The other columns get what is left once all of those are whole.
func (m measures) table(room int) table {
	t := table{measures: m, room: room, width: gutter + m.rolesWidth}
	if m.labelWidth > 0 {
		t.width += gap + m.labelWidth
	}
	t.nameWidth = max(min(m.nameWidth, nameComfort, room-t.width), 1)
	t.width += t.nameWidth
	t.columns, t.tagsWidth = slices.Clone(m.columns), 0

	allFit := t.fitColumns(true)
	more := max(min(m.nameWidth-t.nameWidth, room-t.width), 0)
	t.nameWidth += more
	t.width += more
	if m.tagsInform {
		t.fitTags(m.tagsWidth)
		allFit = allFit && t.tagsWidth == m.tagsWidth
	}
	if allFit {
		t.fitColumns(false)
		if !m.tagsInform {
			t.fitTags(m.tagsWidth)
		}
	}
	t.columns = slices.DeleteFunc(t.columns, func(c column) bool { return c.width == 0 || !c.informs && !allFit })
	return t
}

// fitColumns gives room to the columns that inform, or to those that do not. It sets
// the width of any that gets none to zero, and reports whether all got theirs.
func (t *table) fitColumns(informing bool) (allFit bool) {
	allFit = true
	for keep := range t.columns {
		col := &t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.keep == keep })]
		switch {
		case col.informs != informing || col.width == 0:
		case t.width+gap+col.width <= t.room:
			t.width += gap + col.width
		default:
			col.width, allFit = 0, false
		}
	}
	return allFit
}

// fitTags gives the tags what is left, if that is enough to read.
func (t *table) fitTags(want int) {
	if left := t.room - t.width - gap; want > 0 && left >= min(want, leastTags) {
		t.tagsWidth = min(want, left)
		t.width += gap + t.tagsWidth
	}
}

func (t table) header(th *theme) string {
	line := spaces(gutter) + pad("NAME", t.nameWidth+t.rolesWidth)
	if t.labelWidth > 0 {
		line += spaces(gap + t.labelWidth)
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
	line := clipMiddle(th.paint(it.name, q.marks(it.name, true), name), t.nameWidth)
	line = pad(line+th.paint(moreRoles(it.otherRoles()), nil, facts), t.nameWidth+t.rolesWidth)
	if t.labelWidth > 0 {
		style := name
		if !selected && !it.protected {
			style = th.warn
		}
		line += spaces(gap) + pad(th.paint(labelOf(it), nil, style), t.labelWidth)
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
		if q.marks(tag, false) != nil || strings.Contains(q.folded, fold(k)+"=") {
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
