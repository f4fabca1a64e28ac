package main

import (
	"fmt"
	"slices"

	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// usableContexts returns the contexts of a sync or an import that --use could go to.
func usableContexts(changes []merge.Change) []string {
	var names []string
	for _, ch := range changes {
		if ch.Context != "" && !slices.Contains([]merge.Action{merge.Removed, merge.Gone, merge.Refused}, ch.Action) {
			names = append(names, ch.Context)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// planUse fails under --use if the plan has several usable contexts. It puts the
// switch into a dry run's diff; a real one comes after the write, where it can ask
// first and pin.
func planUse(c *invocation, t *terminal.Terminal, p *merge.Plan) error {
	if !c.Bool("use") {
		return nil
	}
	switch names := usableContexts(p.Changes()); {
	case len(names) > 1:
		return hint.With(fmt.Errorf("--use needs one context, but there are %d: %s", len(names), text.List(names, 3)),
			`narrow the command, or leave --use out and run "kcm use NAME"`)
	case len(names) == 1 && c.Bool("dry-run") && !t.Pins(false):
		return p.Use(names[0])
	}
	return nil
}

// showAndUse shows a change, and switches under --use. A person reads the changes before
// the switch asks anything. JSON comes after it, so that "current" tells where it has led.
func showAndUse(c *invocation, t *terminal.Terminal, result store.Result, show func(outcome) error) error {
	defer suggestProtection(c, t)
	if wantsJSON(c) {
		switchErr := useOrHint(c, t, &result)
		if err := show(outcomeOf(c, result)); err != nil {
			return err
		}
		return switchErr
	}
	if err := show(outcomeOf(c, result)); err != nil {
		return err
	}
	return useOrHint(c, t, &result)
}

// useOrHint switches to the one context of a sync or an import under --use, and
// otherwise says if kubectl points elsewhere.
func useOrHint(c *invocation, t *terminal.Terminal, result *store.Result) error {
	names := usableContexts(result.Changes)
	switch {
	case c.Bool("use") && len(names) == 0:
		return hint.With(fmt.Errorf("--use has no context to switch to"), "kubectl still points where it did")
	case c.Bool("dry-run") || len(names) != 1:
		return nil
	case c.Bool("use"):
		err := switchTo(c, t, names[0], "")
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
