package main

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/settings"
	"kcm/internal/source"
)

func sourceCommand() *cli.Command {
	pause := func(paused bool, done string) cli.ActionFunc {
		return action(func(c *invocation) error {
			if err := settings.Pause(c.Context, c.Args().First(), paused); err != nil {
				return err
			}
			return printLines(fmt.Sprintf("source %q %s", c.Args().First(), done))
		})
	}
	return &cli.Command{
		Name: "source", Usage: "list, pause or remove saved syncs",
		Description: `"kcm sync ... --save NAME" adds one.`,
		UsageText:   "kcm source ls\nkcm source pause work",
		Subcommands: []*cli.Command{{
			Name: "ls", Aliases: []string{"list"}, Usage: "list the sources and how each last went",
			UsageText: "kcm source ls", Flags: []cli.Flag{outputFlag("json")}, Action: action(runSourceLs),
		}, {
			Name: "pause", Usage: "hold a source, so that an undo is not synced away", ArgsUsage: "SOURCE",
			UsageText: "kcm source pause work", Action: pause(true, "paused"),
		}, {
			Name: "resume", Usage: "let a paused source run again", ArgsUsage: "SOURCE",
			UsageText: "kcm source resume work", Action: pause(false, "resumed"),
		}, {
			Name: "rm", Usage: "forget a source, and keep its contexts", ArgsUsage: "SOURCE",
			UsageText: "kcm source rm work", Action: action(runSourceRm),
		}},
	}
}

func runSourceRm(c *invocation) error {
	name := c.Args().First()
	if err := settings.RemoveSource(c.Context, name); err != nil {
		return err
	}
	source.ForgetResult(name)
	return printLines(fmt.Sprintf("source %q removed; its contexts stay", name))
}

// A sourceState is a source as -o json prints it.
type sourceState struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Paused   bool   `json:"paused"`
	// Result is "ok", "partial", "failed" or "never run".
	Result   string    `json:"result"`
	LastSync time.Time `json:"lastSync,omitzero"`
	Clusters int       `json:"clusters"`
	Error    string    `json:"error,omitempty"`
}

func runSourceLs(c *invocation) error {
	all, err := settings.Load()
	if err != nil {
		return err
	}
	var (
		states []sourceState
		rows   []row
	)
	for _, name := range all.Sources.Names() {
		s := sourceState{Name: name, Provider: all.Sources[name].Provider, Paused: all.Sources[name].Paused, Result: "never run"}
		r := row{plain, []string{name, s.Provider, "active", "", s.Result, "", ""}}
		if last := source.LastResult(name); last != nil {
			s.Result, s.LastSync, s.Clusters, s.Error = last.Status, last.Time, last.Clusters, last.Error
			r.cells = append(r.cells[:3], ago(last.Time), last.Status, fmt.Sprint(last.Clusters), last.Error)
		}
		if s.Error != "" {
			r.colour = yellow
		}
		if s.Paused {
			r.colour, r.cells[2] = faint, "paused"
		}
		states, rows = append(states, s), append(rows, r)
	}
	if wantsJSON(c) {
		return printJSON(orEmpty(states))
	}
	if len(rows) == 0 {
		say(`there are no saved sources; add one with "kcm sync eks --save NAME"`)
		return nil
	}
	return printTable([]string{"NAME", "PROVIDER", "STATE", "LAST-SYNC", "RESULT", "CLUSTERS", "ERROR"}, rows)
}

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return fmt.Sprintf("%ds ago", max(int(d.Seconds()), 0))
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd ago", int(d.Hours()/24))
	}
}
