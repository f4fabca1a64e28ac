package main

import (
	"cmp"
	"context"
	"os"

	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/secret"
	"kcm/merge"
	"kcm/merge/store"
)

// changeOptions reads changeFlags.
func changeOptions(c *invocation) store.Options {
	line := text.Line(secret.Args(append([]string{"kcm"}, os.Args[1:]...)))
	return store.Options{Cause: cmp.Or(c.String("cause"), line), DryRun: c.Bool("dry-run")}
}

// applyPlan changes the real files. Every command that changes entries
// goes through it, or through written.
func applyPlan(c *invocation, t *terminal.Terminal, build func(*merge.Plan) error) (store.Result, error) {
	files := t.Store()
	if c.Bool("use") && c.Bool("dry-run") {
		files.Review = nil // the diff shows the switch, which a real run would ask about
	}
	result, err := files.Update(c.Context, changeOptions(c), build)
	if err == nil {
		written(c, t, result)
	}
	return result, err
}

// written brings pinned terminals into line with a change, even after a signal.
func written(c *invocation, t *terminal.Terminal, result store.Result) {
	news := t.News()
	if c.Bool("dry-run") || c.Bool("use") {
		news.Moved = ""
	}
	sayThis(t, news)
	if len(result.Writes) > 0 && !c.Bool("dry-run") {
		warn(followRenames(context.WithoutCancel(c.Context), t, result))
		warn(t.Changed(context.WithoutCancel(c.Context), result.Changes))
		sayNews(t)
	}
}
