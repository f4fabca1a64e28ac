package cmdline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const width = 80

func synopsis(path []*cli.Command) string {
	c, line := path[len(path)-1], fullName(path)
	switch {
	case len(c.Subcommands) > 0 && c.Action == nil:
		return line + " COMMAND"
	case len(c.Subcommands) > 0 && c.ArgsUsage == "":
		return line + " [COMMAND] [FLAGS]"
	}
	return strings.TrimSpace(line + " [FLAGS] " + c.ArgsUsage)
}

// describe returns a flag's placeholder, which its usage holds in backquotes.
func describe(f cli.Flag) (placeholder, about string) {
	doc, ok := f.(cli.DocGenerationFlag)
	if !ok {
		return "", ""
	}
	parts := strings.Split(doc.GetUsage(), "`")
	if len(parts) >= 3 {
		placeholder = parts[1]
	} else if doc.TakesValue() {
		placeholder = "VALUE"
	}
	// A list of choices stands apart from the sentence.
	if len(parts) >= 3 && parts[0] == "" && strings.Contains(placeholder, "|") {
		return placeholder, strings.TrimSpace(parts[2])
	}
	return placeholder, strings.Join(parts, "")
}

type row struct{ term, about string }

func flagRows(c *cli.Command) []row {
	var rows []row
	for _, f := range c.VisibleFlags() {
		var names []string
		for _, name := range slices.Backward(f.Names()) {
			names = append(names, dashes(name))
		}
		placeholder, about := describe(f)
		if _, repeats := f.(*cli.StringSliceFlag); repeats && !strings.Contains(about, "repeat") {
			about += " (repeats)"
		}
		rows = append(rows, row{strings.TrimSpace(strings.Join(names, ", ") + " " + placeholder), about})
	}
	return rows
}

func examples(c *cli.Command) []string {
	if c.UsageText == "" {
		return nil
	}
	return strings.Split(strings.TrimSpace(c.UsageText), "\n")
}

func paragraphs(c *cli.Command) []string {
	first := strings.ToUpper(c.Usage[:1]) + c.Usage[1:] + "."
	all := []string{first}
	for paragraph := range strings.SplitSeq(c.Description, "\n\n") {
		if words := strings.Fields(paragraph); len(words) > 0 {
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

// Usage returns the help of the line's command.
func (l *Line) Usage() string {
	var b strings.Builder
	c := l.Command()
	for _, paragraph := range paragraphs(c) {
		b.WriteString(wrap(paragraph, 0) + "\n\n")
	}
	b.WriteString("Usage:\n  " + synopsis(l.Path) + "\n")
	var headings []string
	groups := map[string][]row{}
	for _, sub := range c.VisibleCommands() {
		heading := cmp.Or(sub.Category, "Commands")
		if groups[heading] == nil {
			headings = append(headings, heading)
		}
		groups[heading] = append(groups[heading], row{sub.Name, sub.Usage})
	}
	for _, heading := range headings {
		section(&b, heading, groups[heading], 10)
	}
	section(&b, "Flags", flagRows(c), 0)
	if lines := examples(c); len(lines) > 0 {
		b.WriteString("\nExamples:\n  " + strings.Join(lines, "\n  ") + "\n")
	}
	return b.String()
}

func section(b *strings.Builder, heading string, rows []row, column int) {
	if len(rows) == 0 {
		return
	}
	const widest = 26
	for _, r := range rows {
		if len(r.term) <= widest {
			column = max(column, len(r.term))
		}
	}
	fmt.Fprintf(b, "\n%s:\n", heading)
	for _, r := range rows {
		if len(r.term) > column {
			fmt.Fprintf(b, "  %s\n", r.term)
			r.term = ""
		}
		fmt.Fprintf(b, "  %-*s  %s\n", column, r.term, wrap(r.about, column+4))
	}
}

// wrap breaks text that starts at a column, and indents the rest to it.
func wrap(text string, indent int) string {
	var b strings.Builder
	column := indent
	for word := range strings.FieldsSeq(text) {
		if column > indent && column+1+len(word) > width {
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if column > indent {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += len(word)
	}
	return b.String()
}
