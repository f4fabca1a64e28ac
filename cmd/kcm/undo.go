package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/merge"
	"kcm/merge/store"
)

func undoCommand() *cli.Command {
	return &cli.Command{
		Name: "undo", Usage: "bring back an earlier revision",
		Description: `It works even on a file that is corrupt, empty or deleted. As in "kubectl rollout undo",
			the restored revision takes the next number, so a second undo takes back the first.
			Today's current context stays, if the restored file has it under any name.

			To take back a change to a cluster, see "kcm revert".`,
		UsageText: "kcm undo\nkcm undo --to-revision 2 --dry-run\nkcm undo --keep-new",
		Flags: changeFlags(
			&cli.IntFlag{Name: "to-revision", Usage: "restore revision `N`, and not the one before the last"},
			&cli.BoolFlag{Name: "keep-new", Usage: "bring back what is missing, and keep what was added since"}),
		Action: action(runUndo),
	}
}

func runUndo(c *invocation) error {
	// No edit is carried from a pin first, since that would become the revision to take back.
	t := c.openForReading()
	if _, err := t.Settings(); err != nil {
		return err
	} else if !c.Bool("dry-run") {
		t.Remember()
	}
	options := store.UndoOptions{Options: changeOptions(c), ToRevision: c.Int("to-revision"), KeepNew: c.Bool("keep-new")}
	result, restored, err := t.Store().Undo(c.Context, options)
	if err != nil {
		return err
	}
	written(c, t, result)
	warn(liftExclusions(c, t, result.Changes))
	o := outcomeOf(c, result)
	for _, r := range restored {
		verb := "restored"
		if len(result.Writes) == 0 {
			verb = "already matches"
		} else if o.DryRun {
			verb = "would restore"
		}
		if !wantsJSON(c) {
			if err := printLines(fmt.Sprintf("%s revision %d of %s", verb, r.Number, short(r.File))); err != nil {
				return err
			}
		}
	}
	err = showAs(c, t, o, struct {
		outcome
		Restored []store.Revision `json:"restored"`
	}{o, restored})
	if all, _ := t.Settings(); !o.DryRun && count(o.Changes, merge.Removed) > 0 &&
		slices.ContainsFunc(all.Sources.Names(), func(name string) bool { return !all.Sources[name].Paused }) {
		say(`hint: a saved source may sync this away; "kcm source pause NAME" holds it`)
	}
	return err
}
