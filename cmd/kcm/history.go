package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge/store"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "list the revisions of the kubeconfig",
		Description: `A revision is a whole file. kcm saves one at each change, and for what other tools have
			changed since. Switching makes none. Old revisions hold old credentials; --purge deletes them.

			For changes to a cluster, see "kcm log".`,
		UsageText: "kcm history\nkcm history --revision 2\nkcm history --purge",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "revision", Usage: "show revision `N` as a diff, with secrets hidden"},
			&cli.BoolFlag{Name: "purge", Usage: "delete every saved revision"},
			&cli.BoolFlag{Name: "dry-run", Usage: "with --purge, only count them"},
			outputFlag("json"),
		},
		Action: action(runHistory),
	}
}

func runHistory(c *invocation) error {
	if c.Bool("purge") && c.IsSet("revision") {
		return usage(errors.New("--purge deletes every revision, so it cannot be used with --revision"))
	}
	t := c.openForReading()
	_, err := t.Settings()
	switch {
	case err != nil:
		return err
	case c.Bool("purge"):
		return purge(c, t)
	case c.IsSet("revision"):
		return showRevision(c, t.Store())
	}
	revisions, err := t.Store().History()
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(orEmpty(revisions))
	case len(revisions) == 0:
		say("there is no history yet; it starts when the kubeconfig first changes")
		return nil
	}
	rows := make([]row, len(revisions))
	for i, r := range revisions {
		rows[i].cells = []string{fmt.Sprint(r.Number), "", r.Time.Local().Format(time.DateTime), summaryOf(r), cmp.Or(r.Cause, "<none>")}
		if len(t.Files) > 1 {
			rows[i].cells[1] = short(r.File)
		}
	}
	return printTable([]string{"REVISION", "FILE", "WHEN", "SUMMARY", "CHANGE-CAUSE"}, rows)
}

func summaryOf(r store.Revision) string {
	if r.Restored == 0 {
		return r.Summary
	}
	return fmt.Sprintf("%s (undo to revision %d)", r.Summary, r.Restored)
}

func showRevision(c *invocation, files *store.Store) error {
	r, w, err := files.Revision(c.Int("revision"))
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(struct {
			store.Revision
			Diff string `json:"diff"`
		}{r, w.Diff()})
	}
	heading := fmt.Sprintf("revision %d, %s: %s", r.Number, r.Time.Local().Format(time.DateTime), summaryOf(r))
	if err := printLines(heading, "cause: "+cmp.Or(r.Cause, "<none>")); err != nil {
		return err
	}
	return printDiff(w.Diff())
}

func purge(c *invocation, t *terminal.Terminal) error {
	if !c.Bool("dry-run") {
		if err := t.PurgePins(c.Context); err != nil {
			return err
		}
	}
	count, err := t.Store().Purge(c.Context, c.Bool("dry-run"))
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(struct {
			Purged int  `json:"purged"`
			DryRun bool `json:"dryRun"`
		}{count, c.Bool("dry-run")})
	case c.Bool("dry-run"):
		return printLines("would delete " + text.Count(count, "revision"))
	}
	return printLines("deleted " + text.Count(count, "revision"))
}
