package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Walk calls visit with the path of every command that is not hidden.
func Walk(path []*cli.Command, visit func(path []*cli.Command)) {
	visit(path)
	for _, sub := range path[len(path)-1].VisibleCommands() {
		Walk(append(slices.Clone(path), sub), visit)
	}
}

// ownRows leaves out the flags that the parent command has already listed.
func ownRows(path []*cli.Command) (rows []row, inherits bool) {
	all := flagRows(path[len(path)-1])
	if len(path) < 3 {
		return all, false
	}
	parent := flagRows(path[len(path)-2])
	rows = slices.DeleteFunc(slices.Clone(all), func(r row) bool { return slices.Contains(parent, r) })
	if len(all)-len(rows) < 5 {
		return all, false
	}
	return rows, true
}

// Markdown returns the reference of every command.
func Markdown(root *cli.Command) string {
	var b strings.Builder
	b.WriteString("# Command reference\n\nThis page is the output of `" + root.Name + " help --format markdown`; `task docs` writes it again.\n")
	plain := strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;")
	Walk([]*cli.Command{root}, func(path []*cli.Command) {
		c := path[len(path)-1]
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n    %s\n", fullName(path), plain.Replace(strings.Join(paragraphs(c), "\n\n")), synopsis(path))
		rows, inherits := ownRows(path)
		if inherits {
			fmt.Fprintf(&b, "\nIt also takes the flags that `%s` gives every provider.\n", fullName(path[:len(path)-1]))
		}
		if len(rows) > 0 && c.Action != nil {
			b.WriteString("\n| Flag | Meaning |\n| --- | --- |\n")
			for _, r := range rows {
				fmt.Fprintf(&b, "| `%s` | %s |\n", strings.ReplaceAll(r.term, "|", `\|`), plain.Replace(r.about))
			}
		}
		if lines := examples(c); len(lines) > 0 {
			b.WriteString("\nExamples:\n\n    " + strings.Join(lines, "\n    ") + "\n")
		}
	})
	return b.String()
}

// Man returns the manual page.
func Man(root *cli.Command, version string) string {
	var b strings.Builder
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", "\n\\&").Replace
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"%s %s\"\n.SH NAME\n%[2]s \\- %[4]s\n.SH COMMANDS\n",
		strings.ToUpper(root.Name), root.Name, version, escape(root.Usage))
	Walk([]*cli.Command{root}, func(path []*cli.Command) {
		c := path[len(path)-1]
		fmt.Fprintf(&b, ".SS %s\n", escape(synopsis(path)))
		for _, paragraph := range paragraphs(c) {
			fmt.Fprintf(&b, ".PP\n\\&%s\n", escape(paragraph))
		}
		for _, r := range flagRows(c) {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fP\n\\&%s\n", escape(r.term), escape(r.about))
		}
		if lines := examples(c); len(lines) > 0 {
			fmt.Fprintf(&b, ".PP\n.RS 4\n.nf\n\\&%s\n.fi\n.RE\n", escape(strings.Join(lines, "\n")))
		}
	})
	return b.String()
}
