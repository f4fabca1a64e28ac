package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"kcm/cmd/kcm/internal/cmdline"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
)

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:  "kcm",
		Usage: "find Kubernetes clusters, merge them into your kubeconfig, and switch",
		Description: `Alone, kcm opens the picker, or lists the contexts if its output is piped.

			Exit codes: 0 done, 1 failed, 2 wrong usage, 3 partly done, 130 cancelled.`,
		UsageText: "kcm setup\nkcm\nkcm help sync eks",
		Flags:     []cli.Flag{globalFlag(), yesFlag(), &cli.BoolFlag{Name: "version", Usage: "print the version"}},
		Action:    action(runPicker),
	}
	group := func(category string, commands ...*cli.Command) {
		for _, c := range commands {
			c.Category = category
		}
		root.Subcommands = append(root.Subcommands, commands...)
	}
	group("Start", setupCommand())
	group("Switch", lsCommand(), currentCommand(), useCommand(), nsCommand(), unsetCommand(), envCommand(), execCommand(), shellCommand())
	group("Guard production", protectCommand(), unlockCommand(), lockCommand(), approveCommand(), logCommand(), revertCommand(), statusCommand())
	group("Add clusters", syncCommand(), sourceCommand(), loginCommand(), logoutCommand(), tokenCommand(), tunnelCommand(), importCommand())
	group("Look after the file", exportCommand(), renameCommand(), aliasCommand(), rmCommand(),
		historyCommand(), undoCommand(), doctorCommand(), ejectCommand())
	group("Set up a shell", initCommand(), promptCommand(), completionCommand())
	group("Learn", helpCommand())
	addVerboseFlag(root)
	cmdline.Walk([]*cli.Command{root}, func(path []*cli.Command) {
		c := path[len(path)-1]
		c.Flags = append(c.Flags, &cli.StringFlag{Name: "kubeconfig", Usage: "use this `FILE` alone, whatever KUBECONFIG says"})
	})
	return root
}

func run(caller *shell.Caller, words []string) error {
	// These two are for the scripts of "kcm init", and take no flags.
	if len(words) > 0 && words[0] == "__hook" {
		return runHook(caller)
	} else if len(words) > 2 && words[0] == "__complete" {
		return runComplete(words[1], words[2], words[3:])
	}
	if handled, err := runForTunnel(words); handled {
		return err
	}
	line := cmdline.Parse(rootCommand(), words)
	if line.Help {
		return print(line.Usage())
	}
	if err := line.Check("cause", "format"); err != nil {
		return usage(err)
	}

	ctx := context.Background()
	// A signal must not cut short the release of a lock. exec and shell pass signals on.
	// The others here take no lock that matters, and run too often to pay for a handler.
	if !slices.Contains([]string{"kcm current", "kcm prompt", "kcm init", "kcm exec", "kcm shell"}, line.Name()) {
		ctx, _ = interruptible(ctx) // the handler ends with the process
	}
	app := cli.App{
		Name: line.Name(), Flags: line.Command().Flags, Action: line.Command().Action,
		Metadata: map[string]any{invocationKey: &invocation{shell: caller, tail: line.Tail}},
		HideHelp: true, HideVersion: true, DisableSliceFlagSeparator: true,
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return usage(hint.With(err, `run "%s --help"`, line.Name()))
		},
	}
	return app.RunContext(ctx, line.Ordered())
}

// interruptible ends ctx at the first signal. A second one ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// release is set by the linker in a release build.
var release string

// version returns the release, or else the commit that the Go tool saw.
func version() string {
	if release != "" {
		return release
	}
	name := "dev"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				name += fmt.Sprintf("-%.12s", s.Value)
			} else if s.Key == "vcs.modified" && s.Value == "true" {
				name += "+modified"
			}
		}
	}
	return name
}
