package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/aws/awsauth"
	"kcm/internal/source/eject"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
	"kcm/tui"
)

func ejectCommand() *cli.Command {
	return &cli.Command{
		Name: "eject", Usage: "make your kubeconfig work without kcm",
		Description: `Every entry that gets its EKS token from kcm gets it from the AWS CLI instead, as the
			same identity. That is one revision, which "kcm undo" takes back.

			An Identity Center role needs a profile. Where there is none, one is added to the end of
			the AWS config, and no other line of that file changes. Entries that only kcm can serve,
			such as tunnels, are named and left as they are; the exit code is then 3, or 1 if
			there was nothing else to convert.`,
		UsageText: "kcm eject --dry-run\nkcm eject --yes",
		Flags:     changeFlags(&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask"}),
		Action:    action(runEject),
	}
}

func runEject(c *invocation) error {
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	var report eject.Report
	plan := func(p *merge.Plan) (err error) {
		report, err = eject.Plan(p)
		return err
	}
	result, err := t.Store().Update(c.Context, store.Options{DryRun: true}, plan)
	if err != nil {
		return err
	}
	planned := report
	if err := warnOfLostGuard(t, planned.Changes); err != nil {
		return err
	}
	if len(result.Writes) > 0 && !c.Bool("dry-run") {
		if err := prepareEject(c, planned); err != nil {
			return err
		}
		result, err = change(c, t, func(p *merge.Plan) error {
			if err := plan(p); err != nil || len(report.Profiles) == 0 {
				return err
			}
			return hint.With(errors.New("the kubeconfig or the AWS config changed meanwhile"), `run "kcm eject" again`)
		})
		if err != nil {
			return err
		}
	}
	result.Changes = report.Changes
	return showEjected(c, t, result, planned.Profiles)
}

// prepareEject gets the user's consent, and adds the profiles.
func prepareEject(c *invocation, report eject.Report) error {
	if _, err := exec.LookPath("aws"); err != nil {
		return hint.With(errors.New("the AWS CLI is not on PATH, and the entries would need it"), "install it first")
	}
	what := "point " + text.Count(count(report.Changes, merge.Updated), "context") + " at the AWS CLI"
	if n := len(report.Profiles); n > 0 {
		what += ", and add " + text.Count(n, "AWS profile")
	}
	if !c.Bool("yes") {
		if !interactive() {
			return hint.With(fmt.Errorf("this would %s; there is no terminal to ask on", what), "add --yes, or --dry-run to see more")
		}
		agreed, err := ask(c.Context, "this will "+what+". Go on?")
		if err != nil {
			return err
		}
		if !agreed {
			return tui.ErrCancelled
		}
	}
	for _, p := range report.Profiles {
		if err := awsauth.AppendSection(p.File, "profile", p.Name, p.Settings()...); err != nil {
			return err
		}
	}
	return nil
}

// warnOfLostGuard names the contexts that "kcm token" has kept read-only or locked.
func warnOfLostGuard(t *terminal.Terminal, changes []merge.Change) error {
	g, err := t.Guard()
	if err != nil || len(changes) == 0 || !g.Guards() {
		return err
	}
	view, err := t.View()
	if err != nil {
		return err
	}
	var names []string
	for _, change := range changes {
		entry, found, err := view.Find(change.Context)
		if err != nil {
			return err
		}
		if found && change.Action == merge.Updated && g.Level(entry.Context).Guards() {
			names = append(names, change.Context)
		}
	}
	if len(names) > 0 {
		tell("warning", "the AWS CLI asks for no unlock, so outside a pin nothing will guard "+text.List(names, 5), "")
	}
	return nil
}

func showEjected(c *invocation, t *terminal.Terminal, result store.Result, profiles []awsauth.RoleProfile) error {
	o := outcomeOf(c, result)
	if len(o.Changes) == 0 {
		say("no entry runs kcm")
	}
	for _, p := range profiles {
		if !wantsJSON(c) {
			if err := printDiff(profileText(p)); err != nil {
				return err
			}
		}
	}
	whole := struct {
		outcome
		Profiles []awsauth.RoleProfile `json:"profiles"`
	}{o, orEmpty(profiles)}
	if err := showAs(c, t, o, whole); err != nil {
		return err
	}
	if all, err := t.Settings(); err == nil && len(all.Sources) > 0 && len(o.Files) > 0 && !o.DryRun {
		say(`hint: a saved source writes kcm into new clusters and into tunnels; "kcm source rm NAME" stops that`)
	}
	return refusals(o.Changes)
}

// profileText shows a new profile as lines added to its file. The lines around
// them are left out, since they may hold keys.
func profileText(p awsauth.RoleProfile) string {
	lines := []string{"@@ the end of " + short(p.File) + " @@", "+[profile " + p.Name + "]"}
	for _, s := range p.Settings() {
		lines = append(lines, "+"+s.Key+" = "+s.Value)
	}
	for i, line := range lines {
		lines[i] = text.Safe(line)
	}
	return strings.Join(lines, "\n") + "\n"
}
