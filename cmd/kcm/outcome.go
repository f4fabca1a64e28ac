package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/columns"
	"kcm/merge"
	"kcm/merge/store"
)

// An outcome is a change as -o json prints it.
type outcome struct {
	Changes []merge.Change `json:"changes"`
	// Files are those that were written, or in a dry run would be.
	Files   []string `json:"files"`
	Current string   `json:"current"`
	DryRun  bool     `json:"dryRun"`
	Diff    string   `json:"diff,omitempty"`

	warnings []error
}

func outcomeOf(c *invocation, result store.Result) outcome {
	o := outcome{Changes: orEmpty(result.Changes), Files: []string{}, Current: result.Current, DryRun: c.Bool("dry-run")}
	o.warnings = result.Warnings
	for _, w := range result.Writes {
		o.Files = append(o.Files, w.Path)
		if o.DryRun {
			o.Diff += w.Diff()
		}
	}
	return o
}

// show prints a change in the form that was asked for. It fails if any part of
// the change was refused.
func show(c *invocation, t *terminal.Terminal, result store.Result) error {
	o := outcomeOf(c, result)
	if err := showAs(c, t, o, o); err != nil {
		return err
	}
	return refusals(o.Changes)
}

// showAs is show for a command whose JSON has more to it than the outcome.
func showAs(c *invocation, t *terminal.Terminal, o outcome, whole any) error {
	defer sayNews(t)
	for _, warning := range o.warnings {
		warn(warning)
	}
	for _, ch := range o.Changes {
		if ch.Action == merge.Refused {
			tell("error", ch.Context+": "+ch.Detail, ch.Hint)
		}
	}
	if wantsJSON(c) {
		return printJSON(whole)
	}
	if err := printDiff(o.Diff); err != nil {
		return err
	}
	if err := printChanges(o.Changes); err != nil {
		return err
	}
	var remedies []string
	for _, ch := range o.Changes {
		if ch.Hint != "" && ch.Action != merge.Refused && !slices.Contains(remedies, ch.Hint) {
			remedies = append(remedies, ch.Hint)
		}
	}
	if err := printLines(o.summary()); err != nil {
		return err
	}
	for _, remedy := range remedies[:min(len(remedies), 5)] {
		say("hint: %s", remedy)
	}
	return nil
}

var actions = []merge.Action{
	merge.Added, merge.Updated, merge.Adopted, merge.Renamed, merge.Repaired, merge.Removed,
	merge.Kept, merge.Exists, merge.Gone, merge.Refused, merge.Unchanged,
}

func printChanges(changes []merge.Change) error {
	colours := map[merge.Action]colour{merge.Added: green, merge.Removed: red, merge.Kept: yellow, merge.Exists: yellow, merge.Gone: yellow}
	paint := painter(os.Stdout)
	var b strings.Builder
	for _, action := range actions {
		for _, ch := range changes {
			// Among many, the unchanged would bury the rest.
			if ch.Action != action || action == merge.Refused || action == merge.Unchanged && len(changes) > 3 {
				continue
			}
			line := ch.Context
			if ch.Was != "" {
				line = ch.Was + " -> " + line
			}
			if line == "" {
				line = ch.Detail
			} else if ch.Detail != "" {
				line += " (" + ch.Detail + ")"
			}
			line = paint(cmp.Or(colours[action], cyan), fmt.Sprintf("%-9s", action)) + " " + text.Safe(line)
			fmt.Fprintln(&b, columns.Wrap(line, widthOf(os.Stdout), strings.Repeat(" ", 10)))
			if ch.Exec != "" {
				fmt.Fprintf(&b, "%9s %s %s\n", "", paint(yellow, "kubectl will run:"), text.Safe(ch.Exec))
			}
		}
	}
	return print(b.String())
}

func (o outcome) summary() string {
	var counts, files []string
	for _, action := range actions {
		if n := count(o.Changes, action); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", strings.Replace(string(action), "exists", "already there", 1)))
		}
	}
	for _, path := range o.Files {
		files = append(files, short(path))
	}
	ending := "wrote " + strings.Join(files, ", ")
	if o.DryRun {
		ending = "dry run, nothing written"
	} else if len(files) == 0 {
		ending = "nothing written"
	}
	return strings.TrimPrefix(strings.Join(counts, ", ")+"; "+ending, "; ")
}

func count(changes []merge.Change, action merge.Action) (n int) {
	for _, ch := range changes {
		if ch.Action == action {
			n++
		}
	}
	return n
}

// refusals returns the exit of a change of which some, or all, was refused.
func refusals(changes []merge.Change) error {
	switch refused := count(changes, merge.Refused); refused {
	case 0:
		return nil
	case len(changes) - count(changes, merge.Gone):
		return exitError{code: exitFailed}
	}
	return exitError{code: exitPartial}
}
