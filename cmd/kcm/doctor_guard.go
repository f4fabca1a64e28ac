package main

import (
	"maps"
	"slices"

	"kcm/internal/doctor"
	"kcm/internal/terminal"
	"kcm/merge"
)

// examineGuard adds the guard's findings to a report. For --online it lets the
// report's plugins past the guard, and takes locked contexts out.
func examineGuard(c *invocation, t *terminal.Terminal, report *doctor.Report, only []string) error {
	contexts, err := t.Contexts()
	if err != nil {
		return nil // a dry run leaves the file unreadable, and the report says so
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	contexts = slices.DeleteFunc(contexts, func(each merge.Context) bool { return report.Config.Contexts[each.Name] == nil })
	report.AddGuard(g, contexts, len(only) == 0)
	if !c.Bool("online") {
		return nil
	}
	locked, err := allowReads(t, report.Config, false)
	for _, name := range slices.Sorted(maps.Keys(locked)) {
		if report.Config.Contexts[name] != nil {
			delete(report.Config.Contexts, name)
			say("%q is locked, so it was not tried", name)
		}
	}
	return err
}
