package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard"
	"kcm/internal/guard/unlock"
	"kcm/internal/text"
)

func lockCommand() *cli.Command {
	return &cli.Command{
		Name: "lock", Usage: "end unlocks now", ArgsUsage: "[CONTEXT]",
		Description: "It ends those that reach this terminal, global ones included, for one cluster or for all.",
		UsageText:   "kcm lock\nkcm lock prod\nkcm lock --all",
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "also end those of other terminals"}},
		Action:      action(runLock),
	}
}

func runLock(c *invocation) error {
	t := c.openForReading()
	unlocks, err := unlock.All()
	if err != nil {
		return err
	}
	if c.Args().Present() {
		target, err := namedOrCurrent(c, t)
		if err != nil {
			return err
		}
		unlocks = slices.DeleteFunc(unlocks, func(u unlock.Unlock) bool { return u.Cluster != guard.ClusterKey(target) })
	}
	var ended []string
	elsewhere := 0
	for _, u := range unlocks {
		if !c.Bool("all") && !u.Reaches(t.Pin.Caller().Terminals) {
			elsewhere++
			continue
		}
		if err := u.End(); err != nil {
			return err
		}
		ended = append(ended, u.Context)
	}
	if len(ended) == 0 {
		say("nothing was unlocked here")
	} else {
		say("ended the unlock of %s", text.List(slices.Compact(slices.Sorted(slices.Values(ended))), 8))
	}
	if elsewhere > 0 {
		say(`other terminals have %s; "kcm lock --all" ends those too`, text.Count(elsewhere, "unlock"))
	}
	return nil
}
