package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/terminal"
	"kcm/internal/terminal/access"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func unlockCommand() *cli.Command {
	return &cli.Command{
		Name: "unlock", Usage: "allow changes to a guarded cluster, for a while", ArgsUsage: "[CONTEXT]",
		Description: `It opens the cluster to this terminal and the programs that it starts, including those
			that are running. It ends on time, or with the terminal. It does not switch. For one
			command, use "kcm exec --unlock".`,
		UsageText: "kcm unlock\nkcm unlock prod -n shop --for 5m --reason 'roll back the cart'\nkcm unlock prod --global",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "for", Value: 15 * time.Minute, Usage: "lock again after this `DURATION`; 15m by default, 24h at most"},
			namespaceFlag("open only the objects in this `NAMESPACE`"),
			reasonFlag(),
			&cli.BoolFlag{Name: "global", Aliases: []string{"g"}, Usage: "unlock for every terminal and program"},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask"},
		},
		Action: action(runUnlock),
	}
}

func reasonFlag() cli.Flag {
	return &cli.StringFlag{Name: "reason", Usage: "show this `TEXT` in \"kcm log\", beside each change under the unlock"}
}

func runUnlock(c *invocation) error {
	length, global, namespace := c.Duration("for"), c.Bool("global"), c.String("namespace")
	if length <= 0 || length > unlock.Longest {
		return usage(hint.With(errors.New("an unlock lasts from a moment to 24 hours"), "write a length such as --for 15m"))
	} else if c.IsSet("namespace") && namespace == "" {
		return usage(hint.With(errors.New("-n has no namespace"), "check the variable that it came from"))
	} else if err := merge.CheckNamespace(namespace); err != nil {
		return usage(err)
	}
	t := c.openForSwitch()
	target, err := namedOrCurrent(c, t)
	if err != nil {
		return err
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	s, where := g.Situation(t.Caller(), target), "in this terminal"
	if s.Agreed = c.Bool("yes"); global {
		s.Restrictions.ReadOnly.On, where = false, "in every terminal" // it is not this terminal that is opened
	}
	decision := policy.Decide(s, policy.Action{Kind: policy.Open, Text: "an unlock"})
	switch {
	case decision.Verdict == policy.Refuse:
		return decision.Err()
	case !s.Level.Guards():
		say("%q is not guarded, so there is nothing to unlock", target.Name)
		return nil
	case !global:
		if err := access.CheckUnlock(t, target.Name); err != nil {
			return err
		}
	}
	what, opened := "", access.Opened(g, target)
	if namespace != "" {
		what = "namespace " + namespace + " of "
	}
	question := fmt.Sprintf("unlock %s%s for %s %s", what, quotedList(opened), shortDuration(length), where)
	if err := confirm(c, decision, question, fmt.Sprintf(`run "kcm unlock %s"`, text.Word(target.Name))); err != nil {
		return err
	}
	asked := policy.Unlock{Namespace: namespace, Until: time.Now().Add(length), Reason: c.String("reason")}
	if err := access.Unlock(t, target, asked, global); err != nil {
		return err
	}
	say(`unlocked %s%s %s until %s; "kcm lock" ends that`, what, target.Name, where, asked.Until.Format(time.TimeOnly))
	warnOfEarlierEnds(c, t, target, asked.Until)
	return nil
}

// warnOfEarlierEnds says what will stop the work before its unlock does.
func warnOfEarlierEnds(c *invocation, t *terminal.Terminal, target merge.Context, until time.Time) {
	if p := t.Pin; p != nil && p.Context == target.Name && policy.Earlier(p.Restrictions.Until, until) != until {
		say("this terminal's time limit comes first, at %s", p.Restrictions.Until.Local().Format(time.TimeOnly))
	}
	config, err := t.Config()
	if err != nil {
		return
	}
	if login := loginOf(c, target, config); login != nil && !login.Renewable && login.Expires.Before(until) {
		remedy := "renew it first"
		if login.Command != "" {
			remedy = fmt.Sprintf("run %q first", login.Command)
		}
		tell("warning", "the login ends before the unlock does: "+login.String(), remedy)
	}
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
	if all, err := t.Settings(); err != nil || !all.Protected.Any() && !t.Caller().Restrictions.Any() {
		return
	}
	current, err := t.Current()
	g, unreadable := t.Guard()
	if err != nil || unreadable != nil {
		return
	}
	s := g.Situation(t.Caller(), current.Context)
	switch met := s.Access(false); {
	case s.Via == policy.RealFile && s.Level.Guards() && terminal.UnlockedUntil(s).IsZero():
		if config, err := t.Config(); err == nil {
			met = g.Access(s, config.AuthInfos[current.User])
		}
		tell("warning", fmt.Sprintf("%q is guarded, but this terminal is not pinned; here, %s", current.Name, withoutPin(met)),
			fmt.Sprintf(`load "kcm init" and switch without --global, or run "kcm shell %s"`, text.Word(current.Name)))
	case met == "":
	case met == policy.Approve && !s.Restrictions.Any():
		say("each change there is shown, and waits for a yes")
	case met == policy.Locked || !s.Restrictions.Any():
		say(`it is %s; "kcm unlock" opens it for a while`, met)
	case s.Restrictions.Confined:
		say("it stays %s", terminal.Label(s))
	case met == policy.Approve:
		say("each change waits for a yes, in every context, until the next switch")
	default:
		say("every context is %s until the next switch", terminal.Label(s))
	}
}
