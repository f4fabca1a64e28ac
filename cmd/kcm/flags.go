package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// changeFlags are those of every command that changes entries.
func changeFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.BoolFlag{Name: "dry-run", Usage: "show the change as a diff, and write nothing"},
		&cli.StringFlag{Name: "cause", Usage: "record this `TEXT` in the history, in place of the command line"},
		outputFlag("json"))
}

// outputFlag is -o, which takes one of formats.
func outputFlag(formats ...string) cli.Flag {
	about := "`" + strings.Join(formats, "|") + "` print in this form"
	if len(formats) == 1 {
		about = "print the result as `" + formats[0] + "`"
	}
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: about, Action: func(_ *cli.Context, format string) error {
		if slices.Contains(formats, format) {
			return nil
		}
		return usage(hint.With(fmt.Errorf("there is no output format %q", format), "use -o %s", strings.Join(formats, "|")))
	}}
}

func wantsJSON(c *invocation) bool { return c.String("output") == "json" }

func yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask about a protected context"}
}

func globalFlag() cli.Flag {
	return &cli.BoolFlag{Name: "global", Aliases: []string{"g"}, Usage: "switch in the kubeconfig file itself, and make this terminal follow that file"}
}

func namespaceFlag(about string) cli.Flag {
	return &cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: about}
}

// pinFlags are those of every command that makes a pin. pinOptions reads them.
func pinFlags() []cli.Flag {
	return []cli.Flag{
		namespaceFlag("use this `NAMESPACE`, without asking the cluster"),
		&cli.BoolFlag{Name: "read-only", Usage: "refuse every change, from any client"},
		&cli.BoolFlag{Name: "hide-secrets", Usage: "as --read-only, and also refuse Secrets"},
		&cli.BoolFlag{Name: "approve", Usage: "show each change, from any client, and wait for a yes"},
	}
}

func isolateFlag() cli.Flag {
	return &cli.BoolFlag{Name: "isolate", Usage: "let clients see only this context"}
}

func pinOptions(c *invocation) (terminal.PinOptions, error) {
	options := terminal.PinOptions{Namespace: c.String("namespace")}
	r := &options.Restrictions
	r.HideSecrets, r.Approve.On, r.Sandbox = c.Bool("hide-secrets"), c.Bool("approve"), c.Bool("for-sandbox")
	r.ReadOnly.On = c.Bool("read-only") || r.HideSecrets
	if c.IsSet("isolate") {
		options.Isolate = new(c.Bool("isolate"))
	}
	return options, usage(merge.CheckNamespace(options.Namespace))
}

func shellNames() string { return strings.Join(shell.Names(), "|") }

func useFlag() cli.Flag {
	return &cli.BoolFlag{Name: "use", Usage: "switch to the context, if there is just one"}
}

// listFlag repeats. Commas and spaces in its values are text.
func listFlag(name, about string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: about, KeepSpace: true}
}
