package main

import (
	"cmp"

	"github.com/urfave/cli/v2"
	"sigs.k8s.io/yaml"

	"kcm/merge"
)

func lsCommand() *cli.Command {
	return &cli.Command{
		Name: "ls", Aliases: []string{"list"}, Usage: "list the contexts",
		Description: "A star marks the one that kubectl uses in this terminal.",
		UsageText:   "kcm ls\nkcm ls -o wide\nkcm ls -o json",
		Flags:       []cli.Flag{outputFlag("name", "wide", "json", "yaml")},
		Action:      action(runLs),
	}
}

// A listed context is one as -o json prints it.
type listed struct {
	merge.Context
	Protected bool `json:"protected"`
}

func runLs(c *invocation) error {
	t, format := c.openForReading(), c.String("output")
	if format == "name" {
		return printNames(t)
	}
	contexts, err := t.Contexts()
	if err != nil {
		return err
	}
	guard, err := t.Guard()
	if err != nil {
		return err
	}
	all := make([]listed, len(contexts))
	for i, context := range contexts {
		all[i] = listed{context, guard.Protects(context)}
	}
	switch {
	case format == "json":
		return printJSON(all)
	case format == "yaml":
		data, err := yaml.Marshal(all)
		return cmp.Or(err, print(string(data)))
	case len(all) == 0:
		say(`there are no contexts yet; run "kcm sync eks" or "kcm import FILE"`)
		return nil
	}
	header := []string{"CURRENT", "NAME", "NAMESPACE", "ACCOUNT", "REGION", "VERSION", "PROTECTED"}
	if format == "wide" {
		header = append(header, "PROVIDER", "IDENTITY", "SERVER", "AUTH", "FILE")
	}
	rows := make([]row, len(all))
	for i, l := range all {
		r := row{plain, []string{"", l.Name, l.Namespace, cmp.Or(l.Facts["accountName"], l.Facts["account"]), l.Facts["region"], l.Facts["version"], "",
			l.Provider, l.Identity, l.Server, l.Auth, short(l.File)}[:len(header)]}
		if l.Current {
			r.colour, r.cells[0] = green, "*"
		}
		if l.Protected {
			r.colour, r.cells[6] = red, "protected"
		}
		rows[i] = r
	}
	return printTable(header, rows)
}
