package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/doctor"
	"kcm/internal/guard/gate"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "find what is wrong with the kubeconfig, and repair it", ArgsUsage: "[PATTERN...]",
		Description: `It works offline, and gives each finding a remedy. It exits 1 if there is an error, and 0
			if there are only warnings. --fix works even on a file that kubectl refuses, and
			"kcm undo" takes it back. --online runs each context's credential plugin.

			--fix also offers to remove contexts whose cluster or user is missing, and clusters and
			users that no context needs. With a glob or -l, only those contexts are checked or removed;
			faults of a whole file are still reported and repaired.`,
		UsageText: "kcm doctor\nkcm doctor --fix --dry-run\nkcm doctor --online -l env=prod",
		Flags: changeFlags(
			&cli.BoolFlag{Name: "fix", Usage: "repair what is safe to repair, as one revision"},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "let --fix remove dangling contexts and orphans without asking"},
			selectorFlag(),
			&cli.BoolFlag{Name: "online", Usage: "also connect to every context"},
			&cli.DurationFlag{Name: "timeout", Value: 5 * time.Second, Usage: "give each context this `DURATION` to answer; 5s by default"}),
		Action: action(runDoctor),
	}
}

// A checkup is the doctor's result as -o json prints it.
type checkup struct {
	// Findings are those that remain after any repair.
	Findings    []doctor.Finding    `json:"findings"`
	Fixed       []string            `json:"fixed"`
	Connections []doctor.Connection `json:"connections"`
	DryRun      bool                `json:"dryRun"`
	Diff        string              `json:"diff,omitempty"`
}

func runDoctor(c *invocation) error {
	if c.Duration("timeout") <= 0 {
		return usage(errors.New("--timeout needs a length of time, such as 5s"))
	}
	t := c.openForReading()
	_, err := t.Settings()
	if c.Bool("fix") {
		t, err = c.openForChange()
	}
	if err != nil {
		return err
	}
	only, err := contextsToExamine(c, t)
	if err != nil {
		return err
	}
	var (
		self   = source.Self()
		all    = checkup{DryRun: c.Bool("dry-run")}
		report doctor.Report
	)
	if !c.Bool("fix") {
		report = doctor.Examine(t.Files, self, only...)
	} else if report, err = repair(c, t, doctor.FixOptions{Options: changeOptions(c), Self: self, Contexts: only}, &all); err != nil {
		return err
	}
	if report.Config != nil {
		if err := examineGuard(c, t, &report, only); err != nil {
			return err
		}
	}
	if len(only) == 0 && !c.IsSet("kubeconfig") {
		if c.Bool("fix") && !all.DryRun {
			warn(gate.Revive(c.Context, true))
		}
		report.Findings = slices.Concat(report.Findings, doctor.PastThePin(c.openForReading()), doctor.PinsAndGate(c.Context))
	}
	if c.Bool("online") && report.Config == nil {
		say("kubectl refuses the kubeconfig, so no context was tried")
	} else if c.Bool("online") {
		if all.Connections, err = doctor.Online(c.Context, report.Config, c.Duration("timeout")); err != nil {
			return err
		}
	}
	all.Findings, all.Fixed, all.Connections = orEmpty(report.Findings), orEmpty(all.Fixed), orEmpty(all.Connections)
	if wantsJSON(c) {
		err = printJSON(all)
	} else {
		err = all.print()
	}
	hintAtLeftovers(c, report.Leftovers)
	if err == nil && (all.count(doctor.Error) > 0 || slices.ContainsFunc(all.Connections, doctor.Connection.Failed)) {
		return exitError{code: exitFailed}
	}
	return err
}

// contextsToExamine returns none if the command line chooses none, which means all.
func contextsToExamine(c *invocation, t *terminal.Terminal) ([]string, error) {
	chosen, err := selectionOf(c, c.Args().Slice())
	if err != nil || chosen.isEverything() {
		return nil, err
	}
	if _, err := t.View(); err != nil {
		return nil, hint.With(err, `run "kcm doctor" without choosing contexts`)
	}
	if err := chosen.checkNames(t); err != nil {
		return nil, err
	}
	contexts, err := chosen.contexts(t)
	return namesOf(contexts), err
}

// agreedRemovals offers to remove the leftovers that the repairs would leave.
func agreedRemovals(c *invocation, t *terminal.Terminal, o doctor.FixOptions) (doctor.Leftovers, error) {
	var none doctor.Leftovers
	if !c.Bool("yes") && (!interactive() || o.DryRun || wantsJSON(c)) {
		return none, nil
	}
	o.DryRun = true
	preview, err := doctor.Fix(c.Context, t.Store(), o)
	found := preview.Left.Leftovers
	if err != nil || c.Bool("yes") || found.Empty() {
		return found, err
	}
	for _, line := range found.Lines() {
		say("%s", line)
	}
	agreed, err := ask(c.Context, "Remove "+found.String()+`? "kcm undo" brings them back.`)
	if !agreed {
		return none, err
	}
	return found, nil
}

func hintAtLeftovers(c *invocation, left doctor.Leftovers) {
	switch {
	case left.Empty() || wantsJSON(c):
	case c.Bool("fix"):
		say("hint: with --yes, this also removes %s", left)
	default:
		say("hint: --fix offers to remove %s", left)
	}
}

func repair(c *invocation, t *terminal.Terminal, o doctor.FixOptions, into *checkup) (doctor.Report, error) {
	var err error
	if o.Remove, err = agreedRemovals(c, t, o); err != nil {
		return doctor.Report{}, err
	}
	r, err := doctor.Fix(c.Context, t.Store(), o)
	if err != nil {
		for _, done := range r.Done {
			say("fixed %s", done)
		}
		return r.Left, err
	}
	written(c, t, r.Result)
	sayNews(t)
	into.Fixed, into.Diff = r.Done, outcomeOf(c, r.Result).Diff
	return r.Left, nil
}

func (all checkup) findings() string {
	var b strings.Builder
	paint, verb := painter(os.Stdout), "fixed"
	if all.DryRun {
		verb = "would fix"
	}
	for _, done := range all.Fixed {
		b.WriteString(wrapped(paint(green, verb+":") + " " + text.Safe(short(done))))
	}
	for _, f := range all.Findings {
		where, colour, remedy := short(f.File), yellow, f.Remedy
		if f.Line > 0 {
			where += fmt.Sprint(":", f.Line)
		}
		if f.Severity == doctor.Error {
			colour = red
		}
		if f.Fixable && !strings.Contains(remedy, "--fix") {
			remedy += `, or run "kcm doctor --fix"`
		}
		b.WriteString(wrapped(paint(colour, string(f.Severity)+":") + " " + text.Safe(where+": "+f.Message)))
		b.WriteString(wrapped("  " + paint(faint, "remedy:") + " " + text.Safe(remedy)))
	}
	return b.String()
}

func (all checkup) print() error {
	if err := printDiff(all.Diff); err != nil {
		return err
	}
	if err := print(all.findings()); err != nil {
		return err
	}
	if err := all.printConnections(); err != nil {
		return err
	}
	return printLines(all.summary())
}

func (all checkup) printConnections() error {
	if len(all.Connections) == 0 {
		return nil
	}
	var (
		rows     []row
		remedies []string
	)
	for _, c := range all.Connections {
		r := row{plain, []string{c.Context, string(c.Status), c.Version, c.Message}}
		if c.Failed() {
			r.colour = red
		}
		rows = append(rows, r)
		if c.Remedy != "" {
			remedies = append(remedies, wrapped(text.Safe(fmt.Sprintf("remedy for %s: %s", c.Status, c.Remedy))))
		}
	}
	if err := printTable([]string{"CONTEXT", "STATUS", "VERSION", "DETAIL"}, rows); err != nil {
		return err
	}
	slices.Sort(remedies)
	return print(strings.Join(slices.Compact(remedies), ""))
}

func (all checkup) count(severity doctor.Severity) (n int) {
	for _, f := range all.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

func (all checkup) summary() string {
	line := "no problems found"
	if len(all.Findings) > 0 {
		line = text.Count(all.count(doctor.Error), "error") + ", " + text.Count(all.count(doctor.Warning), "warning")
	} else if len(all.Fixed) > 0 {
		line = "no problems left"
	}
	if len(all.Connections) > 0 {
		working := slices.DeleteFunc(slices.Clone(all.Connections), func(c doctor.Connection) bool { return c.Status != doctor.OK })
		line += fmt.Sprintf(" in the files; connected to %d of %s", len(working), text.Count(len(all.Connections), "context"))
	}
	if all.DryRun && len(all.Fixed) > 0 {
		line += "; dry run, nothing written"
	}
	return line
}
