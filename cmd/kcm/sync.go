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
		UsageText:   "kcm sync eks --save work\nkcm sync\nkcm sync --source work --dry-run\nkcm sync kind --prune",
		Flags:       syncFlags(append([]cli.Flag{listFlag("source", "run only the saved `SOURCE`")}, optionFlags(source.Plugin(""))...)...),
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
	run := syncRun{c: c, t: t}
	in := run.environment()
	name, saved := c.String("save"), s
	if name != "" {
		all, _ := t.Settings() // openForChange has checked them
		if saved, err = source.Portable(s, in); err != nil {
			return usage(err)
		} else if err := all.Own(name); err != nil {
			return err
		}
	}
	job := source.NewJob(name, s, in)
	if job.Err != nil {
		return usage(job.Err)
	}
	run.jobs = []*source.Job{job}
	if name != "" && !c.Bool("dry-run") {
		run.afterwards = func() error {
			err := settings.SaveSource(c.Context, name, saved)
			if err == nil {
				say(`saved as source %q; a bare "kcm sync" runs it again`, name)
			}
			return err
		}
	}
	return run.do()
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
	names := slices.Compact(slices.Sorted(slices.Values(c.StringSlice("source"))))
	if len(names) == 0 {
		names = all.Sources.Names()
	}
	if len(names) == 0 {
		return hint.With(errors.New("there are no saved sources"), `name a provider, as in "kcm sync eks", and add "--save NAME" to keep it`)
	}
	run := syncRun{c: c, t: t}
	in := run.environment()
	for _, name := range names {
		s, err := all.Need(name)
		switch {
		case err != nil:
			return err
		case s.Paused && c.IsSet("source"):
			return hint.With(fmt.Errorf("source %q is paused", name), `run "kcm source resume %s"`, text.Word(name))
		case s.Paused:
			say("source %q is paused", name)
			continue
		}
		s.Prune, s.Adopt = s.Prune || c.Bool("prune"), s.Adopt || c.Bool("adopt")
		run.jobs = append(run.jobs, source.NewJob(name, s, in))
	}
	if !c.Bool("dry-run") && !c.IsSet("source") {
		warn(autosync.Note(time.Now()))
	}
	return run.do()
}
