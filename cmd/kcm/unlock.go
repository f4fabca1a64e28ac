package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard/unlock"
	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/tui"
)

func unlockCommand() *cli.Command {
	return &cli.Command{
		Name: "unlock", Usage: "allow changes to a read-only or locked cluster, for a while", ArgsUsage: "[CONTEXT]",
		Description: `It opens the cluster to this terminal and the programs that it starts, including those
			that are running. When the time is up, requests are refused again and open
			streams end. It does not switch. For one command, use "kcm exec --unlock".`,
		UsageText: "kcm unlock\nkcm unlock prod --for 5m\nkcm unlock prod --global --yes",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "for", Value: 15 * time.Minute, Usage: "lock again after this `DURATION`; 15m by default, 24h at most"},
			&cli.BoolFlag{Name: "global", Aliases: []string{"g"}, Usage: "unlock for every terminal and program, pinned or not"},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask"},
		},
		Action: action(runUnlock),
	}
}

func runUnlock(c *invocation) error {
	length, global := c.Duration("for"), c.Bool("global")
	if length <= 0 || length > unlock.Longest {
		return usage(hint.With(errors.New("an unlock lasts from a moment to 24 hours"), "write a length such as --for 15m"))
	}
	t := c.openForSwitch()
	target, err := namedOrCurrent(c, t)
	if err != nil {
		return err
	}
	standing, err := t.Standing(target)
	switch {
	case err != nil:
		return err
	case standing.ReadOnly && standing.Level != settings.Locked && !global:
		err := errors.New("this terminal was made read-only with --read-only, which no unlock lifts")
		return hint.With(err, `run "kcm use %s" without that flag`, text.Word(target.Name))
	case !standing.Level.NeedsUnlock():
		say("%q is neither read-only nor locked, so there is nothing to unlock", target.Name)
		return nil
	}
	where := "in every terminal"
	if !global {
		where = "in this terminal"
		if err := t.CheckUnlock(target.Name); err != nil {
			return err
		}
	}
	if err := confirmUnlock(c, fmt.Sprintf("%q for %s %s", target.Name, shortDuration(length), where)); err != nil {
		return err
	}
	until := time.Now().Add(length)
	if err := t.Unlock(target, until, global); err != nil {
		return err
	}
	say(`unlocked %s %s until %s; "kcm lock" ends that`, target.Name, where, until.Format(time.TimeOnly))
	if p := t.Pin; p != nil && p.Context == target.Name && !p.Until.IsZero() && p.Until.Before(until) {
		say("this terminal's time limit comes first, at %s", p.Until.Local().Format(time.TimeOnly))
	}
	return nil
}

// namedOrCurrent returns the context in the first argument, or else the current one.
func namedOrCurrent(c *invocation, t *terminal.Terminal) (merge.Context, error) {
	if !c.Args().Present() {
		current, err := t.Current()
		return current.Context, err
	}
	name := c.Args().First()
	if matches, err := partial(c, t, name); err != nil {
		return merge.Context{}, err
	} else if len(matches) == 1 {
		name = matches[0]
	}
	chosen, err := selectContexts(c, t, []string{name})
	if err != nil {
		return merge.Context{}, err
	}
	if len(chosen) > 1 {
		return merge.Context{}, usage(hint.With(fmt.Errorf("%q matches %d contexts", name, len(chosen)), "give the exact name"))
	}
	return chosen[0], nil
}

func confirmUnlock(c *invocation, what string) error {
	if c.Bool("yes") {
		return nil
	}
	if !interactive() {
		return hint.With(errors.New("an unlock needs a yes, and there is no terminal to ask on"), "add --yes if you mean it")
	}
	agreed, err := ask(c.Context, painter(os.Stderr)(red, "unlock "+text.Safe(what))+"?")
	if err == nil && !agreed {
		return tui.ErrCancelled
	}
	return err
}

// shortDuration writes 15m0s as 15m, and 1h0m0s as 1h.
func shortDuration(d time.Duration) string {
	s := d.String()
	if d%time.Minute == 0 {
		s = strings.TrimSuffix(s, "0s")
	}
	if d%time.Hour == 0 {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// sayAccess tells a terminal that has just switched what the guard allows there.
func sayAccess(t *terminal.Terminal) {
	if all, err := t.Settings(); err != nil || !all.Protected.Any() && !t.IsReadOnly() {
		return
	}
	current, err := t.Current()
	if err != nil {
		return
	}
	standing, err := t.Standing(current.Context)
	switch access := standing.Access(); {
	case err != nil || access == "":
	case standing.ReadOnly && access == settings.ReadOnly && t.IsPrivate():
		say("it stays %s", standing.Label())
	case standing.ReadOnly && access == settings.ReadOnly:
		say("every context is %s until the next switch", standing.Label())
	case standing.Pinned:
		say(`it is %s; "kcm unlock" opens it for a while`, access)
	default:
		message := fmt.Sprintf("%q is %s, but only a pin goes through the guard; %s", current.Name, access, outsidePin(t, current.Context))
		tell("warning", message, fmt.Sprintf(`load "kcm init" and switch without --global, or run "kcm shell %s"`, text.Word(current.Name)))
	}
}

// outsidePin says what happens to a client that uses the real entry of a guarded context.
func outsidePin(t *terminal.Terminal, c merge.Context) string {
	if config, err := t.Config(); err == nil && source.AsksKcm(config.AuthInfos[c.User]) {
		return "here, even reads need an unlock"
	}
	return "here, nothing stops a change"
}
