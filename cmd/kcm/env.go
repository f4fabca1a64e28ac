package main

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/terminal"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
)

func envCommand() *cli.Command {
	return &cli.Command{
		Name: "env", Usage: "print the variables that put a folder or a job on a context", ArgsUsage: "[CONTEXT]",
		Description: `It makes a kubeconfig for them, and prints the commands that select it, for direnv,
			mise, a Makefile or CI. Your kubeconfig stays as it is. If it fails, it prints commands
			that leave no context, since "eval" would otherwise go on with the one before.

			--stable gives one path that lasts, for Headlamp, Lens, an editor, cron or Terraform's
			config_path. It holds every context, stays up to date, and is guarded like a terminal.
			Without a context, it starts on that of your kubeconfig.`,
		UsageText: "eval \"$(kcm env dev -n shop)\"\nkcm env dev --shell fish | source\nkcm env dev -o dotenv\nkcm env --stable -o path",
		Flags: append(pinFlags(), isolateFlag(), yesFlag(), outputFlag("json", "dotenv", "path"),
			&cli.BoolFlag{Name: "stable", Usage: "use the lasting file for programs that no terminal starts"},
			&cli.StringFlag{Name: "shell", Usage: "`" + shellNames() + "|cmd` write commands for this shell; the default is bash, which suits any POSIX shell, or on Windows the calling one"}),
		Action: action(runEnv),
	}
}

func runEnv(c *invocation) error {
	dialect, err := shell.ForVariables(c.String("shell"))
	if err != nil {
		return usage(err)
	}
	if !c.Args().Present() && !c.Bool("stable") {
		return usage(hint.With(errors.New("CONTEXT is missing"), `name a context, or add --stable`))
	}
	variables, err := detach(c)
	if err != nil && (wantsJSON(c) || c.String("output") == "path") {
		return err
	} else if err != nil {
		variables = nowhere(c)
	}
	return errors.Join(err, printVariables(c, dialect, variables))
}

func detach(c *invocation) (pin.Variables, error) {
	options, err := pinOptions(c)
	if err != nil {
		return nil, err
	}
	t, to := c.openForReading(), []terminal.Destination{{}}
	if c.Args().Present() {
		names, err := expandAliases(t, []string{c.Args().First()})
		if err != nil {
			return nil, err
		}
		if to, err = t.Destinations(t.CallerIn(options), consent(c.Context, c), names...); err != nil {
			return nil, err
		}
	}
	if !c.Bool("stable") {
		return t.Detach(to[0], options)
	}
	if err := mayManage("the stable file"); err != nil {
		return nil, err
	}
	stable, variables, err := t.Stable(c.Context, to[0], options)
	if err == nil && isTerminal(os.Stdout) && !c.IsSet("output") {
		say("give programs this kubeconfig: %s", stable.Path)
	}
	sayNews(t)
	return variables, err
}

// nowhere returns the variables of a pin with no context.
func nowhere(c *invocation) pin.Variables {
	variables, err := c.openForReading().Detach(terminal.Destination{}, terminal.PinOptions{})
	if err != nil {
		return pin.Nowhere()
	}
	return variables
}

func printVariables(c *invocation, dialect *shell.Shell, variables pin.Variables) error {
	if wantsJSON(c) {
		return printJSON(variables)
	}
	if c.String("output") == "path" {
		return print(*variables[pin.KubeconfigVariable] + "\n")
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		switch {
		case c.String("output") != "dotenv":
			lines.WriteString(dialect.Assign(name, value) + "\n")
		case name == pin.Variable || value == nil:
			// The form has no quotes for the record's copy, and no way to unset.
			lines.WriteString(name + "=\n")
		case strings.ContainsAny(*value, "\r\n"):
			return hint.With(errors.New("the value of "+name+" has a line break, which dotenv cannot hold"), "use -o json")
		default:
			lines.WriteString(name + "=" + *value + "\n")
		}
	}
	return print(lines.String())
}
