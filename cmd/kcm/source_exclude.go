package main

import (
	"fmt"
	"slices"

	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge"
)

// changed returns those of contexts to which changes did this action.
func changed(contexts []merge.Context, changes []merge.Change, action merge.Action) []merge.Context {
	names := map[string]bool{}
	for _, ch := range changes {
		if ch.Action == action {
			names[ch.Context] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(contexts), func(c merge.Context) bool { return !names[c.Name] })
}

// offerExclusion says which removed contexts a sync will bring back, and excludes
// them from their sources if the user wants that.
func offerExclusion(c *invocation, t *terminal.Terminal, removed []merge.Context) error {
	all, err := t.Settings()
	if err != nil {
		return err
	}
	for _, origin := range source.Origins(all, removed) {
		names := text.List(origin.Names(), 3)
		switch {
		case origin.Source == "":
			say(`%s will return at the next "kcm sync %s" if still there; give that --exclude to keep it away`,
				names, origin.Contexts[0].Provider)
		case !wantsExclusion(c, origin):
		case c.Bool("dry-run"):
			say("would exclude %s from source %q", names, origin.Source)
		default:
			if err := origin.Exclude(c.Context); err != nil {
				return err
			}
			say("excluded %s from source %q", names, origin.Source)
			if all.Own(origin.Source) != nil {
				message := fmt.Sprintf(`your own "exclude" for source %q replaces that in %s`, origin.Source, short(all.FileOf(origin.Source)))
				tell("warning", message, "it began as a copy, so add by hand what that file excludes later")
			}
		}
	}
	return nil
}

func wantsExclusion(c *invocation, origin source.Origin) bool {
	if c.Bool("exclude") {
		return true
	}
	names := text.List(origin.Names(), 3)
	if !interactive() || c.Bool("dry-run") || c.Bool("if-exists") || wantsJSON(c) {
		say("%s will return at the next sync of source %q", names, origin.Source)
		say(`hint: "kcm rm --exclude" keeps a context away, as does "exclude:" in the settings`)
		return false
	}
	say(`removed %s; only "kcm undo" takes that back`, names)
	question := fmt.Sprintf(`Also exclude from source %q? With "no", its next sync adds them again.`, origin.Source)
	yes, _ := ask(c.Context, text.Safe(question)) // an interrupted question is a no
	return yes
}

// liftExclusions lets the sources update the contexts that an undo has brought back.
func liftExclusions(c *invocation, t *terminal.Terminal, changes []merge.Change) error {
	all, err := t.Settings()
	if err != nil || c.Bool("dry-run") || count(changes, merge.Added) == 0 {
		return err
	}
	contexts, err := t.Store().Contexts()
	if err != nil {
		return err
	}
	for _, origin := range source.Excluded(all, changed(contexts, changes, merge.Added)) {
		names := text.List(origin.Names(), 3)
		if err := origin.Readmit(c.Context); err != nil {
			return fmt.Errorf(`source %q still has %s under "exclude:" in the settings: %w`, origin.Source, names, err)
		}
		say("source %q no longer excludes %s", origin.Source, names)
	}
	return nil
}
