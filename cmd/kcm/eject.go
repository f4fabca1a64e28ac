package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/aws/awsauth"
	"kcm/internal/setup"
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
			same identity. That is one revision, which "kcm undo" takes back. The lines that "kcm setup"
			added to startup files are then taken out.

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
	guarded, err := guardedAmong(t, planned.Changes)
	if err != nil {
		return err
	}
	if names := guarded[merge.Updated]; len(names) > 0 {
		tell("warning", "the AWS CLI knows nothing of your rules, so without kcm nothing will guard "+text.List(names, 3), "")
	}
	additions := setup.Additions()
	if names := guarded[merge.Refused]; len(names) > 0 && len(additions) > 0 {
		say(`the lines of "kcm setup" stay, since without them kcm would refuse even to read %s`, text.List(names, 3))
		additions = nil
	}
	if len(result.Writes)+len(additions) > 0 && !c.Bool("dry-run") {
		if err := prepareEject(c, planned, additions); err != nil {
			return err
		}
	}
	if len(result.Writes) > 0 && !c.Bool("dry-run") {
		result, err = applyPlan(c, t, func(p *merge.Plan) error {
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
	removal := removeAdditions(c, additions)
	return cmp.Or(showEjected(c, t, result, planned.Profiles), removal)
}

// removeAdditions takes the lines of "kcm setup" out of the startup files, and shows them.
func removeAdditions(c *invocation, additions []setup.Addition) (failure error) {
	for _, a := range additions {
		if !c.Bool("dry-run") {
			if err := a.Remove(); err != nil {
				report(err)
				failure = exitError{code: exitPartial}
				continue
			}
			say(`took the lines of "kcm setup" out of %s`, short(a.File))
		} else if !wantsJSON(c) {
			failure = cmp.Or(failure, printDiff(diffOfLines(short(a.File), "-", a.Lines)))
		}
	}
	return failure
}

// prepareEject gets the user's consent, and adds the profiles.
func prepareEject(c *invocation, report eject.Report, additions []setup.Addition) error {
	var deeds []string
	if n := count(report.Changes, merge.Updated); n > 0 {
		if _, err := exec.LookPath("aws"); err != nil {
			return hint.With(errors.New("the AWS CLI is not on PATH, and the entries would need it"), "install it first")
		}
		deeds = append(deeds, "point "+text.Count(n, "context")+" at the AWS CLI")
	}
	if n := len(report.Profiles); n > 0 {
		deeds = append(deeds, "add "+text.Count(n, "AWS profile"))
	}
	var files []string
	for _, a := range additions {
		files = append(files, text.Safe(short(a.File)))
	}
	if len(files) > 0 {
		deeds = append(deeds, "take kcm's lines out of "+strings.Join(files, " and "))
	}
	what := strings.Join(deeds, ", and ")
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

// guardedAmong returns, for each action, the contexts whose level "kcm token" enforces.
func guardedAmong(t *terminal.Terminal, changes []merge.Change) (map[merge.Action][]string, error) {
	g, err := t.Guard()
	if err != nil || len(changes) == 0 || !g.Guards() {
		return nil, err
	}
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	names := map[merge.Action][]string{}
	for _, change := range changes {
		entry, found, err := view.Find(change.Context)
		if err != nil {
			return nil, err
		}
		if found && g.Level(entry.Context).Guards() {
			names[change.Action] = append(names[change.Action], change.Context)
		}
	}
	return names, nil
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
		say(`hint: a later "kcm sync" would again add entries that need kcm; "kcm source rm NAME" stops that`)
	}
	return refusals(o.Changes)
}

// profileText shows a new profile as lines added to its file.
func profileText(p awsauth.RoleProfile) string {
	lines := "[profile " + p.Name + "]\n"
	for _, s := range p.Settings() {
		lines += s.Key + " = " + s.Value + "\n"
	}
	return diffOfLines("the end of "+short(p.File), "+", lines)
}
