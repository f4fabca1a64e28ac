package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/text/hint"
)

// shapingFlags describe one source, so they mean nothing to a bare "kcm sync".
var shapingFlags = []string{"include", "exclude", "tag", "namespace", "name-template", "alias", "user-alias", "via", "save"}

// syncFlags adds to a provider's own flags those that every provider has.
func syncFlags(own ...cli.Flag) []cli.Flag {
	return changeFlags(append(own,
		listFlag("include", "keep only clusters whose name matches this `GLOB`"),
		listFlag("exclude", "leave out clusters whose name matches this `GLOB`"),
		listFlag("tag", "keep only clusters with this tag, as `KEY=VALUE`; the value may be a glob"),
		namespaceFlag("give new contexts this `NAMESPACE`"),
		&cli.StringFlag{Name: "name-template", Usage: "name new contexts by this `TEMPLATE`, such as '{{.Cluster}}-{{.Region}}'"},
		&cli.StringFlag{Name: "alias", Usage: "give the one cluster's context this `NAME`"},
		&cli.StringFlag{Name: "user-alias", Usage: "give the one cluster's user this `NAME`"},
		viaFlag(),
		&cli.BoolFlag{Name: "prune", Usage: "remove synced contexts whose cluster no longer exists"},
		&cli.BoolFlag{Name: "adopt", Usage: "take over entries that other tools wrote for these clusters"},
		&cli.BoolFlag{Name: "force", Usage: "take the provider's values over your own edits"},
		useFlag(), yesFlag(),
		&cli.StringFlag{Name: "save", Usage: "keep this sync in the settings as source `NAME`"},
	)...)
}

// readSource returns the source that a command line describes.
func readSource(c *invocation, kind source.Kind, args []string) (settings.Source, error) {
	options, err := readOptions(c, kind, args)
	s := settings.Source{Provider: kind.Name, Options: options}
	if err != nil {
		return s, err
	}
	if c.IsSet("source") {
		return s, errors.New("--source runs a saved source, so it cannot be used with a provider")
	}
	globs := func(flag string) (list []settings.Glob) {
		for _, g := range c.StringSlice(flag) {
			list = append(list, settings.Glob(g))
		}
		return list
	}
	s.Include, s.Exclude = globs("include"), globs("exclude")
	s.Namespace, s.NameTemplate = c.String("namespace"), c.String("name-template")
	s.Alias, s.UserAlias = c.String("alias"), c.String("user-alias")
	s.Via = c.String("via")
	s.Prune, s.Adopt = c.Bool("prune"), c.Bool("adopt")
	for _, tag := range c.StringSlice("tag") {
		key, value, ok := strings.Cut(tag, "=")
		if !ok || key == "" {
			return s, hint.With(fmt.Errorf("--tag %q is not KEY=VALUE", tag), "for any value, use 'KEY=*'")
		}
		if other, twice := s.Tags[key]; twice && string(other) != value {
			err := fmt.Errorf("--tag names %q twice, and a cluster must have every tag", key)
			return s, hint.With(err, "for either value, use '%s={%s,%s}'", key, other, value)
		}
		if s.Tags == nil {
			s.Tags = map[string]settings.Glob{}
		}
		s.Tags[key] = settings.Glob(value)
	}
	return s, nil
}

// providerCommands returns "kcm sync NAME" for each built-in provider.
func providerCommands() []*cli.Command {
	var commands []*cli.Command
	for _, kind := range source.BuiltIn() {
		// Only a command line that names the provider pays for a search of PATH.
		if slices.Contains(os.Args, kind.Name) && kind.YieldsToPlugin() {
			continue
		}
		commands = append(commands, &cli.Command{
			Name: kind.Name, Usage: kind.Usage, ArgsUsage: kind.ArgsUsage,
			Description: kind.Description, UsageText: kind.Examples,
			Flags:  syncFlags(optionFlags(kind)...),
			Action: action(func(c *invocation) error { return syncOne(c, kind, c.Args().Slice()) }),
		})
	}
	return commands
}

func optionFlags(kind source.Kind) []cli.Flag {
	var flags []cli.Flag
	for _, o := range kind.Options {
		if o.Flag == "" {
			continue
		}
		switch o.Value.(type) {
		case *string:
			flags = append(flags, &cli.StringFlag{Name: o.Flag, Usage: o.Usage})
		case *[]string:
			flags = append(flags, listFlag(o.Flag, o.Usage))
		case *bool:
			flags = append(flags, &cli.BoolFlag{Name: o.Flag, Usage: o.Usage})
		case *time.Duration:
			flags = append(flags, &cli.DurationFlag{Name: o.Flag, Usage: o.Usage})
		}
	}
	return flags
}

// readOptions returns the values that the flags and arguments give a provider's options.
func readOptions(c *invocation, kind source.Kind, args []string) (settings.Options, error) {
	for _, o := range kind.Options {
		switch value := o.Value.(type) {
		case *string:
			*value = c.String(o.Flag)
			if o.Flag == "" && len(args) > 0 {
				*value = args[0]
			}
		case *[]string:
			*value = c.StringSlice(o.Flag)
			if o.Flag == "" {
				*value = args
			}
		case *bool:
			*value = c.Bool(o.Flag)
		case *time.Duration:
			*value = c.Duration(o.Flag)
		}
	}
	return kind.Values()
}
