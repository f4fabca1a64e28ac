package main

import (
	"os"
	"slices"
	"strings"

	"kcm/internal/text"
	"kcm/internal/text/columns"
)

// A row is one line of a table.
type row struct {
	colour colour
	cells  []string
}

func printTable(header []string, rows []row) error {
	return print(tableText(header, rows, widthOf(os.Stdout)))
}

// tableText aligns rows in columns, within room unless that is zero. It leaves out a column
// with nothing in it. A table without a header holds prose, which may wrap.
func tableText(header []string, rows []row, room int) string {
	var widths []int
	for _, r := range rows {
		for i, cell := range r.cells {
			if r.cells[i] = text.Safe(cell); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns.Width(r.cells[i]))
		}
	}
	if header != nil {
		for i := range widths {
			if widths[i] > 0 || header[i] == "CURRENT" || header[i] == "NAMESPACE" {
				widths[i] = max(widths[i], len(header[i]))
			}
		}
		clipNames(rows, widths, room)
		rows = append([]row{{bold, header}}, rows...)
	}
	var all strings.Builder
	all.Grow(len(rows) * rowWidth(widths))
	paint := painter(os.Stdout)
	for _, r := range rows {
		all.WriteString(paint(r.colour, rowText(r.cells, widths, room, header == nil)))
		all.WriteByte('\n')
	}
	return all.String()
}

// rowWidth counts the gap after the last column too.
func rowWidth(widths []int) (sum int) {
	for _, width := range widths {
		if width > 0 {
			sum += width + columnGap
		}
	}
	return sum
}

// clipNames shortens a widest column of names, if giving up a quarter of it makes the table fit.
func clipNames(rows []row, widths []int, room int) {
	over, widest := rowWidth(widths)-columnGap-room, 0
	for i, width := range widths {
		if width > widths[widest] {
			widest = i
		}
	}
	if room == 0 || over <= 0 || over > widths[widest]/4 ||
		slices.ContainsFunc(rows, func(r row) bool { return len(r.cells) <= widest || strings.Contains(r.cells[widest], " ") }) {
		return
	}
	widths[widest] -= over
	for _, r := range rows {
		r.cells[widest] = columns.ClipMiddle(r.cells[widest], widths[widest])
	}
}

// rowText puts each cell in its column. From the first that does not fit there, the cells
// follow each other, on further lines if need be, so that the terminal cuts none in two.
func rowText(cells []string, widths []int, room int, isProse bool) string {
	const indent = "    "
	var b strings.Builder
	b.Grow(rowWidth(widths))
	column, used := 0, 0
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		start, size := column, columns.Width(cell)
		column += widths[i] + columnGap
		switch {
		case cell == "":
			continue
		case room == 0 || start == 0 || start+size <= room:
		case isProse && start < room/2:
			cell = strings.ReplaceAll(columns.Wrap(cell, room-start, ""), "\n", "\n"+strings.Repeat(" ", start))
		case used+columnGap+size <= room:
			start, column = used+columnGap, room
		default:
			b.WriteString("\n")
			start, used, column = len(indent), 0, room
		}
		b.WriteString(strings.Repeat(" ", max(start-used, 0)))
		b.WriteString(cell)
		used = start + size
	}
	return b.String()
}
