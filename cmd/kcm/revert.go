package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/guard"
	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/guard/journal/revert"
	"kcm/internal/guard/policy"
	"kcm/internal/terminal"
	"kcm/internal/terminal/command"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func revertCommand() *cli.Command {
	return &cli.Command{
		Name: "revert", Usage: "take back what a command did to a guarded cluster", ArgsUsage: "[ID]",
		Description: `"kcm log" lists the IDs. Without one, it is the last command that changed the current
			context's cluster. kcm restores only the fields that the command changed, and stops if
			anyone has changed one of them since. It says first what it cannot bring back. Its writes
			pass the guard like any other.

			To take back a change to your kubeconfig, see "kcm undo".`,
		UsageText: "kcm revert\nkcm revert k3x9q2a --dry-run",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "show what it would change, and change nothing"},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask; the guard still may"},
		},
		Action: action(runRevert),
	}
}

// contextOf returns a context that leads to a command's cluster, at best the one that it used, or nil.
func contextOf(c journal.Command, contexts []merge.Context) (found *merge.Context) {
	for i, each := range contexts {
		if guard.ClusterKey(each) == c.Cluster && (found == nil || each.Name == c.Context) {
			found = &contexts[i]
		}
	}
	return found
}

func runRevert(c *invocation) error {
	t := c.openForReading()
	commands, err := visibleCommands(t, 0)
	if err != nil {
		return err
	}
	chosen, target, err := commandToRevert(c, t, commands)
	if err != nil {
		return err
	}
	requests, err := journal.Requests(chosen.ID)
	if err != nil {
		return err
	} else if len(requests) == 0 {
		return errors.New("that command's requests have been dropped, to keep the journal small")
	}
	say("%s on %s, at %s (%s)", commandLine(chosen), t.ShortName(target.Name), chosen.Time.Format(time.DateTime), chosen.ID)
	api, done, err := throughTheGate(c, t, target.Name)
	if err != nil {
		return err
	}
	defer done()
	reverter := revert.Reverter{API: api, Restored: revert.RestoredAmong(commands)}
	plan, err := reverter.Plan(c.Context, requests)
	if err != nil {
		return err
	}
	if err := agreeToRevert(c, t, target, plan); err != nil || c.Bool("dry-run") {
		return err
	}
	for i, step := range plan.Steps {
		if err := reverter.Apply(c.Context, step); err != nil && i == 0 {
			return err
		} else if err != nil {
			err = fmt.Errorf("stopped after %d of %s: %w", i, text.Count(len(plan.Steps), "change"), err)
			return exitError{exitPartial, hint.With(err, `"kcm revert %s" goes on from there`, chosen.ID)}
		}
		if err := printLines("reverted " + step.Ref.String()); err != nil {
			return err
		}
	}
	return nil
}

func commandToRevert(c *invocation, t *terminal.Terminal, commands []journal.Command) (chosen journal.Command, target merge.Context, err error) {
	if !c.Args().Present() {
		current, err := t.Current()
		if err != nil {
			return chosen, target, err
		}
		for _, each := range slices.Backward(commands) {
			if each.Changed > 0 && each.Cluster == guard.ClusterKey(current.Context) {
				return each, current.Context, nil
			}
		}
		return chosen, target, hint.With(fmt.Errorf("the journal has no change to %q", current.Name), `"kcm log" lists what it has`)
	}
	if chosen, err = findCommand(commands, c.Args().First()); err != nil {
		return chosen, target, err
	}
	contexts, err := t.Contexts()
	if found := contextOf(chosen, contexts); found != nil || err != nil {
		return chosen, *cmp.Or(found, &target), err
	}
	return chosen, target, hint.With(fmt.Errorf("no context leads to the cluster that was %q", chosen.Context), `run "kcm sync" or "kcm undo"`)
}

// throughTheGate connects to a context as any client of this terminal would.
func throughTheGate(c *invocation, t *terminal.Terminal, name string) (api change.API, done func(), err error) {
	// The plan is shown, and agreed to, before anything is written.
	to, err := t.Destinations(t.CallerIn(terminal.PinOptions{}), func([]merge.Context) error { return nil }, name)
	if err != nil {
		return nil, nil, err
	}
	running, err := command.Start(c.Context, t, to[0], terminal.PinOptions{}, func(line string) { tell("warning", line, "") })
	if err != nil {
		return nil, nil, err
	}
	done = func() {
		_, _, err := running.Close(context.WithoutCancel(c.Context))
		warn(err)
	}
	config, err := clientcmd.LoadFromFile(running.Kubeconfig())
	if err == nil {
		var client *kubeapi.Client
		if client, err = dial(config, name, interactive()); err == nil {
			api, err = change.Connect(c.Context, client)
		}
	}
	if err != nil {
		done()
	}
	return api, done, err
}

// agreeToRevert shows a plan, and fails unless it may go ahead.
func agreeToRevert(c *invocation, t *terminal.Terminal, target merge.Context, plan revert.Plan) error {
	for _, lost := range plan.Lost {
		tell("warning", "this cannot bring back "+lost, "")
	}
	switch {
	case len(plan.Conflicts) > 0:
		err := errors.New("nothing was changed, because " + strings.Join(plan.Conflicts, "\nand "))
		return hint.With(err, `if "kcm log" has the later change, revert that first; else go by hand, with the values from "kcm log --show"`)
	case len(plan.Steps) == 0 && len(plan.Lost) > 0:
		return errors.New("there is nothing else to take back")
	case len(plan.Steps) == 0:
		say("there is nothing to take back: that command changed nothing, or has been reverted")
		return nil
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	s, refusal, allHeld := g.Situation(t.CallerIn(terminal.PinOptions{}), target), error(nil), true
	for _, step := range plan.Steps {
		d := policy.Decide(s, policy.Action{Kind: policy.Write, Namespace: step.Ref.Namespace, Text: step.Verb() + " " + step.Ref.Resource})
		refusal, allHeld = cmp.Or(refusal, d.Err()), allHeld && d.Verdict == policy.Hold
	}
	// The gate's own question about a single change would only repeat these lines.
	if allHeld && len(plan.Steps) == 1 && interactive() && !c.Bool("dry-run") {
		return nil
	}
	for _, step := range plan.Steps {
		var lines []string
		if step.To != nil {
			lines = change.Diff(step.Ref, step.From, step.To)
		}
		if err := printChange(step.Verb()+" "+step.Ref.String(), lines); err != nil {
			return err
		}
	}
	switch {
	case c.Bool("dry-run"):
		say("dry run, nothing changed")
		return nil
	case refusal != nil || c.Bool("yes") || allHeld:
		return refusal
	}
	held := policy.Decision{Verdict: policy.Hold, Reason: "a revert needs a yes"}
	return confirm(c, held, fmt.Sprintf("make %s on %s", text.Count(len(plan.Steps), "change"), t.ShortName(target.Name)), "run this")
}
