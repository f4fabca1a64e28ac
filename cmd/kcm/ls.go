package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/doctor"
	"kcm/internal/guard/policy"
	"kcm/internal/index/selector"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/merge"
)

func lsCommand() *cli.Command {
	return &cli.Command{
		Name: "ls", Aliases: []string{"list"}, Usage: "list the contexts", ArgsUsage: "[PATTERN...]",
		Description: `A star marks the one that kubectl uses in this terminal. On a terminal, the table leaves out
			the columns that are empty or only repeat the name, and then what does not fit. -o wide
			shows everything.

			--online asks each cluster for its version, all within one time limit. It runs a credential
			plugin only if the server wants a login for that; "kcm doctor --online" checks every login.`,
		UsageText: "kcm ls\nkcm ls 'api.*' -o wide\nkcm ls -l 'env=prod,version<1.30' -o name\nkcm ls --online",
		Flags: []cli.Flag{
			selectorFlag(),
			&cli.BoolFlag{Name: "online", Usage: "show which clusters answer, and their versions now"},
			&cli.DurationFlag{Name: "timeout", Value: 5 * time.Second, Usage: "give --online this `DURATION` in all; 5s by default"},
			outputFlag("name", "wide", "json", "yaml"),
		},
		Action: action(runLs),
	}
}

// A listed context is one as -o json prints it.
type listed struct {
	merge.Context
	Protected bool               `json:"protected"`
	Access    policy.Level       `json:"access,omitempty"`
	Stale     bool               `json:"stale,omitempty"`
	Aliases   []string           `json:"aliases,omitempty"`
	Online    *doctor.Connection `json:"online,omitempty"`
}

func runLs(c *invocation) error {
	chosen, err := selectionOf(c, c.Args().Slice())
	if err != nil {
		return err
	}
	if c.Duration("timeout") <= 0 || c.IsSet("timeout") && !c.Bool("online") {
		return usage(errors.New("--timeout needs --online and a length of time, such as 5s"))
	}
	t, format := c.openForReading(), c.String("output")
	if format == "name" && chosen.isEverything() && !c.Bool("online") {
		return printNames(t)
	}
	if err := chosen.checkNames(t); err != nil {
		return err
	}
	all, err := listContexts(t, chosen)
	if err != nil {
		return err
	}
	if c.Bool("online") {
		if err := reach(c, t, all); err != nil {
			return err
		}
	}
	switch {
	case format == "json":
		return printJSON(all)
	case format == "yaml":
		return printYAML(all)
	case len(all) == 0:
		return explainEmptyList(t, chosen)
	case format == "name":
		return printLines(reachableNames(all)...)
	}
	if err := printContexts(all, format == "wide"); err != nil {
		return err
	}
	sayReached(all)
	return nil
}

func listContexts(t *terminal.Terminal, chosen selection) ([]listed, error) {
	chosen.mayBeEmpty = true
	contexts, err := chosen.contexts(t)
	if err != nil {
		return nil, err
	}
	guard, err := t.Guard()
	if err != nil {
		return nil, err
	}
	settings, err := t.Settings()
	if err != nil {
		return nil, err
	}
	aliases := settings.Aliases.ByContext()
	all := make([]listed, len(contexts))
	for i, c := range contexts {
		all[i] = listed{Context: c, Stale: selector.Stale(&c), Aliases: aliases[c.Name]}
		all[i].Access = guard.Level(c)
		all[i].Protected = all[i].Access != ""
	}
	return all, nil
}

// explainEmptyList says why nothing is listed. As in kubectl, that is no failure.
func explainEmptyList(t *terminal.Terminal, chosen selection) error {
	if chosen.isEverything() {
		say(`there are no contexts yet; run "kcm setup", "kcm sync eks" or "kcm import FILE"`)
		return nil
	}
	_, why := chosen.contexts(t)
	warn(why)
	return nil
}

func printYAML(all []listed) error {
	data, err := toYAML(all)
	if err != nil {
		return err
	}
	return print(string(data))
}

// reach fills in the Online field of each context.
func reach(c *invocation, t *terminal.Terminal, all []listed) error {
	config, err := t.Config()
	if err != nil {
		return err
	}
	names := make([]string, len(all))
	for i, l := range all {
		names[i] = l.Name
	}
	status := newStatusLine(true)
	defer status.clear()
	status.show(fmt.Sprintf("trying %s, for up to %v", text.Count(len(all), "context"), c.Duration("timeout")))
	connections, err := doctor.Reach(c.Context, config, names, c.Duration("timeout"))
	for i := range connections {
		all[i].Online = &connections[i]
	}
	return err
}

// reachableNames leaves out the contexts that were tried and did not answer.
func reachableNames(all []listed) []string {
	var names []string
	for _, l := range all {
		if l.Online == nil || l.Online.Status == doctor.OK {
			names = append(names, l.Name)
		}
	}
	return names
}

func sayReached(all []listed) {
	if all[0].Online == nil {
		return
	}
	reached := len(reachableNames(all))
	say("reached %d of %s", reached, text.Count(len(all), "context"))
	if reached < len(all) {
		say(`hint: "kcm doctor --online NAME" says why one fails`)
	}
}
