package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/hint"
	"kcm/internal/secret"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge"
	"kcm/merge/store"
)

// changeOptions reads changeFlags.
func changeOptions(c *cli.Context) store.Options {
	line := text.Line(secret.Args(append([]string{"kcm"}, os.Args[1:]...)))
	return store.Options{Cause: cmp.Or(c.String("cause"), line), DryRun: c.Bool("dry-run")}
}

// change applies a plan to the real files. Every command that changes entries
// goes through it, or through written.
func change(c *cli.Context, t *terminal.Terminal, build func(*merge.Plan) error) (store.Result, error) {
	result, err := t.Store().Update(c.Context, changeOptions(c), build)
	if err == nil {
		written(c, t, result)
	}
	return result, err
}

// written brings pinned terminals into line with a change, even after a signal.
func written(c *cli.Context, t *terminal.Terminal, result store.Result) {
	if len(result.Writes) > 0 && !c.Bool("dry-run") {
		warn(t.Changed(context.WithoutCancel(c.Context), result.Changes))
	}
}

// An outcome is a change as -o json prints it.
type outcome struct {
	Changes []merge.Change `json:"changes"`
	// Files are those that were written, or in a dry run would be.
	Files   []string `json:"files"`
	Current string   `json:"current"`
	DryRun  bool     `json:"dryRun"`
	Diff    string   `json:"diff,omitempty"`
}

func outcomeOf(c *cli.Context, result store.Result) outcome {
	o := outcome{Changes: orEmpty(result.Changes), Files: []string{}, Current: result.Current, DryRun: c.Bool("dry-run")}
	for _, w := range result.Writes {
		if o.Files = append(o.Files, w.Path); o.DryRun {
			o.Diff += w.Diff()
		}
	}
	return o
}

// show prints a change in the form that was asked for. It fails if any part of
// the change was refused.
func show(c *cli.Context, t *terminal.Terminal, result store.Result) error {
	o := outcomeOf(c, result)
	return cmp.Or(showAs(c, t, o, o), refusals(o.Changes))
}

// showAs is show for a command whose JSON has more to it than the outcome.
func showAs(c *cli.Context, t *terminal.Terminal, o outcome, whole any) error {
	defer sayNews(t)
	for _, ch := range o.Changes {
		if ch.Action == merge.Refused {
			tell("error", ch.Context+": "+ch.Detail, ch.Hint)
		}
	}
	if wantsJSON(c) {
		return printJSON(whole)
	}
	if err := cmp.Or(printDiff(o.Diff), printChanges(o.Changes)); err != nil {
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
			fmt.Fprintf(&b, "%s %s\n", paint(cmp.Or(colours[action], cyan), fmt.Sprintf("%-9s", action)), text.Safe(line))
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

// reached returns the contexts that a sync or an import has arrived at.
func reached(changes []merge.Change) []string {
	var names []string
	for _, ch := range changes {
		if ch.Context != "" && !slices.Contains([]merge.Action{merge.Removed, merge.Gone, merge.Refused}, ch.Action) {
			names = append(names, ch.Context)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// oneToUse fails under --use unless the plan has arrived at a single context.
func oneToUse(c *cli.Context, p *merge.Plan) error {
	if names := reached(p.Changes()); c.Bool("use") && len(names) > 1 {
		return hint.With(fmt.Errorf("--use needs one context, but there are %d: %s", len(names), text.List(names, 3)), `narrow the command, or leave --use out and run "kcm use NAME"`)
	}
	return nil
}

// arrive switches to the one context of a sync or an import under --use, and
// otherwise says if kubectl points elsewhere.
func arrive(c *cli.Context, t *terminal.Terminal, result *store.Result) error {
	names := reached(result.Changes)
	switch {
	case c.Bool("use") && len(names) == 0:
		return hint.With(fmt.Errorf("--use has no context to switch to"), "kubectl still points where it did")
	case c.Bool("dry-run") || len(names) != 1:
		return nil
	case c.Bool("use"):
		// Under "kcm exec", t is not what kubectl reads.
		err := switchTo(c, glance(c.Context, c.String("kubeconfig")), names[0], "")
		if err == nil {
			result.Current = names[0]
		}
		return err
	}
	if current, err := t.CurrentName(); err == nil && current == "" {
		say(`kubectl has no current context; run "kcm use %s"`, text.Word(names[0]))
	} else if err == nil && current != names[0] {
		say(`kubectl still points at %q; run "kcm use %s" to switch`, current, text.Word(names[0]))
	}
	return nil
}

// settleCurrent puts the switch of --use into a dry run's diff. A real switch
// comes after the write, where it can ask first and pin.
func settleCurrent(c *cli.Context, t *terminal.Terminal, p *merge.Plan) error {
	if names := reached(p.Changes()); c.Bool("use") && c.Bool("dry-run") && len(names) == 1 && t.Pin == nil && !t.Pins(false) {
		return p.Use(names[0])
	}
	return nil
}
