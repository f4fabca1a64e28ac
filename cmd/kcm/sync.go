package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/source/autosync"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

func syncCommand() *cli.Command {
	return &cli.Command{
		Name: "sync", Usage: "discover clusters and merge them into the kubeconfig", ArgsUsage: "[PLUGIN] [-- ARGUMENT...]",
		Description: `Alone, it runs every saved source that is not paused, in parallel, as one revision.
			With a name that is not built in, it runs the program kcm-provider-NAME from PATH.

			A sync never overwrites an entry that kcm did not write, and keeps your own edits. If
			one account or region fails, the rest are merged and the exit code is 3.`,
		UsageText: "kcm sync eks --save work\nkcm sync\nkcm sync --source work --dry-run\nkcm sync kind --prune",
		Flags: syncFlags(slices.Concat(
			[]cli.Flag{listFlag("source", "run only the saved `SOURCE`")},
			optionFlags(source.Plugin("")),
			[]cli.Flag{&cli.BoolFlag{Name: "background", Usage: "make no context current, as suits a scheduled job"}})...),
		Subcommands: providerCommands(),
		Action: action(func(c *invocation) error {
			if c.Args().Present() {
				return syncOne(c, source.Plugin(c.Args().First()), c.tail)
			}
			return syncSaved(c)
		}),
	}
}

// syncOne runs the one provider that the command line names.
func syncOne(c *invocation, kind source.Kind, args []string) error {
	s, err := readSource(c, kind, args)
	if err != nil {
		return usage(err)
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	all, _ := t.Settings() // openForChange has checked them
	if err := all.Own(c.String("save")); err != nil {
		return err
	}
	run := &syncRun{c: c, t: t}
	sync, err := source.One(all, s, c.String("save"), run.environment())
	if err != nil {
		return usage(err)
	}
	if len(sync.Inherited) > 0 {
		say("source %q keeps its %s", c.String("save"), text.Count(len(sync.Inherited), "earlier exclusion"))
		say(`hint: to lift one, take it from "exclude:" in the settings`)
	}
	return run.do(sync)
}

func syncSaved(c *invocation) error {
	for _, flag := range append([]string{"timeout"}, shapingFlags...) {
		if c.IsSet(flag) {
			return usage(hint.With(fmt.Errorf("--%s needs a provider", flag), `name one, as in "kcm sync eks --%s ..."`, flag))
		}
	}
	if len(c.tail) > 0 {
		return usage(errors.New(`arguments after "--" need a plugin's name before it`))
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	all, _ := t.Settings() // openForChange has checked them
	run := &syncRun{c: c, t: t}
	sync, err := source.Saved(all, c.StringSlice("source"), func(s *settings.Source) {
		s.Prune, s.Adopt = s.Prune || c.Bool("prune"), s.Adopt || c.Bool("adopt")
	}, run.environment())
	if err != nil {
		return err
	}
	for _, name := range sync.Paused {
		say("source %q is paused", name)
	}
	if !c.Bool("dry-run") && !c.IsSet("source") {
		warn(autosync.Note(time.Now()))
	}
	return run.do(sync)
}
