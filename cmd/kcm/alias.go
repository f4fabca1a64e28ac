package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"kcm/internal/index/shortname"
	"kcm/internal/settings"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/merge/store"
)

func aliasCommand() *cli.Command {
	return &cli.Command{
		Name: "alias", Usage: "give a context a short name, without renaming it", ArgsUsage: "[ALIAS] [CONTEXT]",
		Description: `Alone, it lists the aliases. They are kept in the settings, so kcm knows them and kubectl
			does not. "kcm rm" and "kcm rename" need the context's own name.`,
		UsageText: "kcm alias pay payments.eu-west-1.live\nkcm alias\nkcm alias --rm pay",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "rm", Aliases: []string{"d"}, Usage: "remove the alias"},
			&cli.BoolFlag{Name: "force", Usage: "point an alias that exists at another context"},
			outputFlag("json"),
		},
		Action: action(runAlias),
	}
}

func runAlias(c *invocation) error {
	alias := c.Args().First()
	switch {
	case c.Bool("rm") && c.NArg() == 1:
		if err := settings.RemoveAlias(c.Context, alias); err != nil {
			return err
		}
		say("removed the alias %s", alias)
		return nil
	case c.Bool("rm") || c.NArg() == 1:
		return usage(hint.With(errors.New(`"kcm alias" needs ALIAS CONTEXT, or --rm ALIAS`), `run "kcm alias --help"`))
	}
	t := c.openForReading() // an alias is in the settings, not in a kubeconfig
	if c.NArg() == 0 {
		return listAliases(c, t)
	}
	return setAlias(c, t, alias, c.Args().Get(1))
}

func setAlias(c *invocation, t *terminal.Terminal, alias, name string) error {
	if alias[0] == '-' || text.Safe(alias) != alias || pattern.IsGlob(alias) || strings.ContainsFunc(alias, unicode.IsSpace) {
		return usage(hint.With(fmt.Errorf("%q cannot be an alias", alias), "use one word that is not a glob and does not start with -"))
	}
	name, err := expandAlias(t, name)
	if err != nil {
		return err
	}
	view, err := t.View()
	if err != nil {
		return err
	}
	if _, err := view.Need(name); err != nil {
		return err
	}
	if _, taken, _ := view.Find(alias); taken {
		return hint.With(fmt.Errorf("%q is the name of a context", alias), "choose another alias; the alias comes first, then the context")
	}
	all, err := t.Settings()
	if err != nil {
		return err
	}
	if was := all.Aliases[alias]; was != "" && was != name && !c.Bool("force") {
		return hint.With(fmt.Errorf("%q already stands for %q", alias, was), "add --force to change it")
	}
	if err := settings.SetAlias(c.Context, alias, name); err != nil {
		return err
	}
	say("%s now stands for %s", alias, name)
	return nil
}

// A listedAlias is one as -o json prints it.
type listedAlias struct {
	Alias   string `json:"alias"`
	Context string `json:"context"`
	// Problem says why the alias does not work, if it does not.
	Problem string `json:"problem,omitempty"`
}

func listAliases(c *invocation, t *terminal.Terminal) error {
	all, err := t.Settings()
	if err != nil {
		return err
	}
	view, err := t.View()
	if err != nil {
		return err
	}
	var (
		list []listedAlias
		rows []row
	)
	for _, alias := range all.Aliases.Names() {
		l := listedAlias{Alias: alias, Context: all.Aliases[alias]}
		if _, hidden, _ := view.Find(alias); hidden {
			l.Problem = "a context has this name"
		} else if _, exists, _ := view.Find(l.Context); !exists {
			l.Problem = "no such context"
		}
		list, rows = append(list, l), append(rows, row{plain, []string{l.Alias, l.Context, l.Problem}})
	}
	switch {
	case wantsJSON(c):
		return printJSON(orEmpty(list))
	case len(list) == 0:
		say(`there are no aliases yet; run "kcm alias ALIAS CONTEXT"`)
		return nil
	}
	return printTable([]string{"ALIAS", "CONTEXT", "PROBLEM"}, rows)
}

// expandAlias returns the context that an alias stands for, and any other word as
// it is. A context's own name wins over an alias.
func expandAlias(t *terminal.Terminal, word string) (string, error) {
	all, err := t.Settings()
	// Whatever needs the settings reports their faults.
	if err != nil || all.Aliases[word] == "" {
		return word, nil
	}
	view, err := t.View()
	if err != nil {
		return "", err
	}
	if _, isName, err := view.Find(word); isName || err != nil {
		return word, err
	}
	name := all.Aliases[word]
	if _, exists, _ := view.Find(name); !exists {
		return "", hint.With(fmt.Errorf("%q stands for the context %q, which does not exist", word, name),
			`run "kcm alias --force %s CONTEXT", or "kcm alias --rm %[1]s"`, text.Word(word))
	}
	return name, nil
}

// expandShort is [expandAlias], and for a person also knows the short form that prompts and messages
// show. A script may not use that, because it changes as contexts come and go.
func expandShort(t *terminal.Terminal, word string) (string, error) {
	name, err := expandAlias(t, word)
	if err != nil || name != word || !interactive() || t.Shell() != nil && !t.Shell().Interactive {
		return name, err
	}
	names, _ := t.Names() // whatever needs them reports their faults
	if long := shortname.Expand(word, names); long != "" && !slices.Contains(names, word) && t.ShortName(long) == word {
		return long, nil
	}
	return word, nil
}

func expandAliases(t *terminal.Terminal, words []string) ([]string, error) {
	names := make([]string, len(words))
	for i, word := range words {
		var err error
		if names[i], err = expandShort(t, word); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// followRenames keeps aliases, sources and favourites with the contexts that a change renamed.
func followRenames(ctx context.Context, t *terminal.Terminal, result store.Result) error {
	all, err := t.Settings()
	if err != nil {
		return nil // the command has said so
	}
	newNames := renamesIn(result, all.Mentions)
	if len(newNames) == 0 {
		return nil
	}
	return settings.FollowRenames(ctx, newNames)
}

// renamesIn returns the new name of each wanted context that a change renamed.
func renamesIn(result store.Result, wanted func(name string) bool) map[string]string {
	newNames := map[string]string{}
	for _, ch := range result.Changes {
		if ch.Was != "" && wanted(ch.Was) {
			newNames[ch.Was] = ch.Context
		}
	}
	return newNames
}
