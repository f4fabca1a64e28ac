package main

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"kcm/internal/doctor"
	"kcm/internal/guard/policy"
	"kcm/internal/index/selector"
	"kcm/internal/text"
	"kcm/internal/text/columns"
)

// An lsColumn is one column of "kcm ls".
type lsColumn struct {
	title string
	value func(*listed) string
	// keep is the order in which columns get room on a terminal. Those with zero always do.
	keep int

	cells []string
	// width includes the gap after the column. It is zero if there is nothing to show.
	width int
}

const (
	currentColumn, nameColumn = 0, 1
	columnGap                 = 2
)

func lsColumns(wide, fitted bool) []*lsColumn {
	all := []*lsColumn{
		{title: "CURRENT", value: func(l *listed) string { return labelIf(l.Current, "*") }},
		{title: "NAME", value: func(l *listed) string { return l.Name }},
		{title: "NAMESPACE", keep: 5, value: func(l *listed) string { return l.Namespace }},
		{title: "ACCOUNT", keep: 3, value: func(l *listed) string { return selector.Account(&l.Context) }},
		{title: "REGION", keep: 4, value: func(l *listed) string { return l.Facts["region"] }},
		{title: "VERSION", keep: 1, value: func(l *listed) string { return versionOf(l, fitted) }},
		{title: "PROTECTED", value: protectionLabel},
	}
	if wide {
		all = append(all,
			&lsColumn{title: "PROVIDER", value: func(l *listed) string { return l.Provider }},
			&lsColumn{title: "IDENTITY", value: func(l *listed) string { return l.Identity }},
			&lsColumn{title: "SERVER", value: func(l *listed) string { return l.Server }},
			&lsColumn{title: "AUTH", value: func(l *listed) string { return l.Auth }},
			&lsColumn{title: "FILE", value: func(l *listed) string { return short(l.File) }})
	}
	// Scripts count columns, so those that came later go last.
	if wide || fitted {
		all = append(all, &lsColumn{title: "ROLE", keep: 6, value: func(l *listed) string { return selector.Role(&l.Context) }})
	}
	all = append(all,
		&lsColumn{title: "ALIAS", keep: 2, value: func(l *listed) string { return strings.Join(l.Aliases, ",") }},
		&lsColumn{title: "STATUS", value: statusOf})
	if wide {
		all = append(all, &lsColumn{title: "TAGS", value: tagsOf})
	}
	return all
}

func labelIf(applies bool, label string) string {
	if applies {
		return label
	}
	return ""
}

// versionOf prefers what the server has just said to what the last sync saw. A brief
// one is without the vendor's suffix, such as "-eks-8cb36c9".
func versionOf(l *listed, brief bool) string {
	version := l.Facts["version"]
	if l.Online != nil {
		version = l.Online.Version
	}
	if end := strings.IndexAny(version, "-+"); brief && end > 0 {
		return version[:end]
	}
	return version
}

func statusOf(l *listed) string {
	var words []string
	if l.Online != nil {
		words = append(words, string(l.Online.Status))
	}
	if l.Stale {
		words = append(words, "stale")
	}
	return strings.Join(words, ",")
}

func tagsOf(l *listed) string {
	var tags []string
	for _, key := range slices.Sorted(maps.Keys(l.Tags)) {
		tags = append(tags, key+"="+l.Tags[key])
	}
	return strings.Join(tags, ",")
}

func colourOf(l *listed) colour {
	switch {
	case l.Online != nil && l.Online.Status != doctor.OK:
		return yellow
	case l.Protected:
		return red
	case l.Current:
		return green
	case l.Stale:
		return yellow
	}
	return plain
}

// printContexts prints the table of "kcm ls". Unless it is wide, it fits a terminal.
func printContexts(all []listed, wide bool) error {
	room := widthOf(os.Stdout)
	fitted := room > 0 && !wide
	table := lsColumns(wide, fitted)
	for _, col := range table {
		col.fill(all)
		if col.title == "VERSION" && all[0].Online != nil {
			col.keep = 0
		}
	}
	if fitted {
		table = fitColumns(table, room)
	}
	header, rows := make([]string, len(table)), make([]row, len(all))
	for i, col := range table {
		header[i] = col.title
	}
	for i := range all {
		rows[i] = row{colourOf(&all[i]), make([]string, len(table))}
		for j, col := range table {
			rows[i].cells[j] = col.cells[i]
		}
	}
	return print(tableText(header, rows, 0))
}

func (col *lsColumn) fill(all []listed) {
	col.cells = make([]string, len(all))
	for i := range all {
		col.cells[i] = text.Safe(col.value(&all[i]))
		if col.cells[i] != "" {
			col.width = max(col.width, columns.Width(col.cells[i])+columnGap)
		}
	}
	// printTable shows these two even when they are empty.
	if col.width > 0 || col.title == "CURRENT" || col.title == "NAMESPACE" {
		col.width = max(col.width, len(col.title)+columnGap)
	}
}

func tableWidth(table []*lsColumn) int {
	total := -columnGap
	for _, col := range table {
		total += col.width
	}
	return total
}

// saysNothing reports whether each cell is empty, the default namespace, or a part of its row's name.
func (col *lsColumn) saysNothing(names []string) bool {
	for i, cell := range col.cells {
		isPart := cell != "" && strings.Contains(names[i], cell) && slices.Contains([]string{"ACCOUNT", "REGION", "ROLE"}, col.title)
		if cell != "" && !isPart && (col.title != "NAMESPACE" || cell != "default") {
			return false
		}
	}
	return true
}

// fitColumns returns the columns that say something and fit in room. It gives up the title
// of the star first, then the columns that tell least, and only then part of the names.
func fitColumns(table []*lsColumn, room int) []*lsColumn {
	current, names := table[currentColumn], table[nameColumn]
	table = slices.DeleteFunc(table, func(col *lsColumn) bool { return col.keep > 0 && col.saysNothing(names.cells) })
	if tableWidth(table) <= room && slices.Contains(current.cells, "*") {
		return table
	}
	current.title = " "
	current.width = 0
	if slices.Contains(current.cells, "*") {
		current.width = len("*") + columnGap
	}
	for _, col := range inOrderOfDropping(table) {
		if tableWidth(table) <= room {
			break
		}
		table = slices.DeleteFunc(table, func(other *lsColumn) bool { return other == col })
	}
	if over := tableWidth(table) - room; over > 0 {
		const leastName = 12
		for i, name := range names.cells {
			names.cells[i] = columns.ClipMiddle(name, max(names.width-columnGap-over, leastName))
		}
	}
	return table
}

func inOrderOfDropping(table []*lsColumn) []*lsColumn {
	var informing, others []*lsColumn
	for _, col := range slices.SortedFunc(slices.Values(table), func(a, b *lsColumn) int { return cmp.Compare(b.keep, a.keep) }) {
		switch {
		case col.keep == 0:
		case col.title == "ALIAS" || columns.Informs(table[nameColumn].cells, col.cells):
			informing = append(informing, col)
		default:
			others = append(others, col)
		}
	}
	return append(others, informing...)
}

func protectionLabel(l *listed) string { return labelIf(l.Protected, levelLabel(l.Access)) }

// levelLabel names the level of a protected context, where that does more than ask.
func levelLabel(level policy.Level) string {
	if level.Guards() {
		return string(level)
	}
	return "protected"
}
