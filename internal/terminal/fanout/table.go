package fanout

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kcm/internal/text"
	"kcm/internal/text/columns"
)

// A Table is the rows that jobs printed under one header. Each starts with its job's name.
type Table struct {
	// Header is nil for the lines that were under none.
	Header []string
	Rows   [][]string
}

// Join returns a table for each header in the jobs' standard output, in the order in
// which they first appear. An empty line ends a table, as in "kubectl get all".
func Join(results []Result) []*Table {
	var tables []*Table
	for _, r := range results {
		for block := range strings.SplitSeq(strings.ReplaceAll(r.Stdout, "\r\n", "\n"), "\n\n") {
			if block = strings.Trim(block, "\n"); block == "" {
				continue
			}
			header, rows := parseTable(strings.Split(block, "\n"))
			at := slices.IndexFunc(tables, func(t *Table) bool { return slices.Equal(t.Header, header) })
			if at < 0 {
				at, tables = len(tables), append(tables, &Table{Header: header})
			}
			for _, cells := range rows {
				tables[at].Rows = append(tables[at].Rows, append([]string{r.Name}, cells...))
			}
		}
	}
	return tables
}

// parseTable reads cells that tabs separate, as helm's, or that spaces align, as kubectl's.
func parseTable(lines []string) (header []string, rows [][]string) {
	var starts []int
	cut := func(line string) []string { return trimmed(strings.Split(line, "\t")) }
	if !strings.Contains(lines[0], "\t") {
		starts = cellStarts([]rune(lines[0]))
		cut = func(line string) []string { return cutAligned([]rune(line), starts) }
	}
	if first := cut(lines[0]); isHeader(first, len(lines) > 1) {
		header, lines = first, lines[1:]
	} else if starts != nil {
		// Without a header, nothing tells an empty cell from a wide gap.
		cut = func(line string) []string { return []string{line} }
	}
	for _, line := range lines {
		rows = append(rows, cut(line))
	}
	return header, rows
}

// isHeader takes capitals for a header. The name of an object has none.
func isHeader(cells []string, hasRows bool) bool {
	if len(cells) == 1 && (!hasRows || strings.ContainsFunc(cells[0], unicode.IsLower)) {
		return false
	}
	return !slices.ContainsFunc(cells, func(cell string) bool {
		first, _ := utf8.DecodeRuneInString(cell)
		return !unicode.IsUpper(first) || strings.HasSuffix(cell, ":")
	})
}

// cellStarts returns 0 and each place where text follows two spaces or more.
func cellStarts(line []rune) []int {
	starts := []int{0}
	for i := 2; i < len(line); i++ {
		if line[i] != ' ' && line[i-1] == ' ' && line[i-2] == ' ' {
			starts = append(starts, i)
		}
	}
	return starts
}

// cutAligned cuts a row where the header's cells start, so a cell may be empty or hold
// spaces. kubectl widens its columns midway through a long table or a watch; such a row
// is cut at its own gaps.
func cutAligned(line []rune, starts []int) []string {
	own := cellStarts(line)
	fits := func(start int) bool {
		if start == 0 || start >= len(line) || slices.Contains(own, start) {
			return true
		}
		// An empty cell is blank up to the next.
		next := len(line)
		if i := slices.Index(starts, start) + 1; i < len(starts) {
			next = min(starts[i], next)
		}
		return strings.TrimSpace(string(line[start-1:next])) == ""
	}
	if slices.ContainsFunc(starts, func(start int) bool { return !fits(start) }) {
		starts = own[:min(len(own), len(starts))]
	}
	cells := make([]string, len(starts))
	for i := len(starts) - 1; i >= 0; i-- {
		start := min(starts[i], len(line))
		cells[i], line = string(line[start:]), line[:start]
	}
	return trimmed(cells)
}

func trimmed(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// String aligns the table as kubectl does, with CONTEXT above the names.
func (t *Table) String() string {
	rows := t.Rows
	if t.Header != nil {
		rows = append([][]string{append([]string{"CONTEXT"}, t.Header...)}, rows...)
	}
	var widths []int
	for _, cells := range rows {
		for i, cell := range cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns.Width(text.Safe(cell)))
		}
	}
	const gap = 3
	var all strings.Builder
	for _, cells := range rows {
		line := ""
		for i, cell := range cells {
			cell = text.Safe(cell)
			line += cell + strings.Repeat(" ", widths[i]+gap-columns.Width(cell))
		}
		all.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return all.String()
}
