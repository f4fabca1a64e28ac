package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"kcm/cmd/kcm/internal/cmdline"
	"kcm/internal/text/hint"
)

func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Usage: "show how to use a command", ArgsUsage: "[COMMAND...]",
		UsageText: "kcm help sync eks\nkcm help --format man > kcm.1",
		Flags:     []cli.Flag{&cli.StringFlag{Name: "format", Usage: "`markdown|man` print the help of every command in this form"}},
		Action:    action(runHelp),
	}
}

func runHelp(c *invocation) error {
	switch format := c.String("format"); format {
	case "markdown":
		return print(cmdline.Markdown(rootCommand()))
	case "man":
		return print(cmdline.Man(rootCommand(), version()))
	case "":
	default:
		return usage(hint.With(fmt.Errorf("there is no format %q", format), "use markdown or man"))
	}
	line := cmdline.Parse(rootCommand(), c.Args().Slice())
	if len(line.Args) > 0 {
		return usage(hint.With(fmt.Errorf("%q has no command %q", line.Name(), line.Args[0]), `run "%s --help"`, line.Name()))
	}
	return print(line.Usage())
}
