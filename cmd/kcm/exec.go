package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/cluster/podenv"
	"kcm/internal/host/process"
	"kcm/internal/terminal"
	"kcm/internal/terminal/private"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

func execCommand() *cli.Command {
	return &cli.Command{
		Name: "exec", Usage: "run a command against one context, or several", ArgsUsage: "PATTERN -- COMMAND...",
		Description: `The command gets a private kubeconfig with that one context, named in KUBECONFIG and
			KUBE_CONFIG_PATH, so no later switch can move it. Signals and the exit code pass through.
			If a glob matches several contexts they run in parallel, each line is prefixed, and any
			failure is a failure.

			--env-from follows a pod's envFrom: the last source wins, and --env beats them all. Values
			never reach the disk. Keys that would steer this machine, such as PATH, are skipped.`,
		UsageText: "kcm exec dev -- kubectl get pods\nkcm exec '*.eu-west-1.*' -- kubectl get nodes\nkcm exec dev -n shop --env-from configmap/api --env-from secret/api -- ./api",
		Flags: append(privateFlags(),
			&cli.IntFlag{Name: "parallel", Value: 16, Usage: "run at most `N` at once; 16 by default"}),
		Action: action(runExec),
	}
}

func privateFlags() []cli.Flag {
	return []cli.Flag{
		namespaceFlag("use this `NAMESPACE`"),
		listFlag("env-from", "set variables from a ConfigMap or Secret, as `KIND/NAME`"),
		listFlag("env", "set a variable, as `KEY=VALUE`"),
		yesFlag(),
	}
}

func runExec(c *invocation) error {
	if c.Int("parallel") < 1 {
		return usage(errors.New("--parallel must be at least 1"))
	}
	t := c.openForReading()
	runs, err := prepare(c, t, c.Args().First(), c.tail)
	if err != nil {
		return err
	}
	if len(runs) == 1 {
		return runs[0].alone(c, t)
	}
	var (
		relay   = process.NewRelay()
		all     errgroup.Group
		writing sync.Mutex
		width   int
		codes   = make([]int, len(runs))
	)
	defer relay.Stop()
	for _, r := range runs {
		width = max(width, len(text.Safe(r.context.Name)))
	}
	all.SetLimit(c.Int("parallel"))
	for i, r := range runs {
		all.Go(func() error {
			prefix := fmt.Sprintf("%-*s | ", width, text.Safe(r.context.Name))
			stdout := process.Prefix(os.Stdout, painter(os.Stdout)(cyan, prefix), &writing)
			stderr := process.Prefix(os.Stderr, painter(os.Stderr)(cyan, prefix), &writing)
			r.cmd.Stdout, r.cmd.Stderr, r.cmd.WaitDelay = stdout, stderr, time.Second
			err := r.do(c, t, relay)
			if stdout.Flush(); err != nil {
				codes[i] = exitFailed
				if exit := (exitError{}); errors.As(err, &exit) && exit.cause == nil {
					codes[i] = exit.code
				} else {
					fmt.Fprintln(stderr, text.Safe(err.Error()))
				}
			}
			stderr.Flush()
			return nil
		})
	}
	_ = all.Wait() // failures are in codes
	var failed []string
	for i, code := range codes {
		if code != 0 {
			failed = append(failed, fmt.Sprintf("%s (exit %d)", runs[i].context.Name, code))
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return exitError{cmp.Or(codes...), fmt.Errorf("the command failed in %d of %d contexts: %s", len(failed), len(runs), text.List(failed, 10))}
}

// A privateRun is a command that is ready to run against one context.
type privateRun struct {
	context merge.Context
	config  *api.Config
	cmd     *exec.Cmd
	// isShell marks the run of "kcm shell". Its context goes after limit, unless that is zero.
	isShell bool
	limit   time.Duration
}

// prepare does all that can fail or ask, before any program starts.
func prepare(c *invocation, t *terminal.Terminal, arg string, command []string) ([]privateRun, error) {
	spec, err := podenv.Parse(c.StringSlice("env-from"), c.StringSlice("env"))
	if err := cmp.Or(err, merge.CheckNamespace(c.String("namespace"))); err != nil {
		return nil, usage(err)
	}
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	names, err := pattern.Select([]string{arg}, slices.Sorted(maps.Keys(config.Contexts)), false)
	if err != nil {
		return nil, err
	}
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	runs, contexts := make([]privateRun, len(names)), make([]merge.Context, len(names))
	for i, name := range names {
		e, err := view.Need(name)
		if err != nil {
			return nil, err
		}
		runs[i], contexts[i] = privateRun{context: e.Context, cmd: exec.Command(command[0], command[1:]...)}, e.Context
		if runs[i].config, err = private.Only(config, name, c.String("namespace")); err != nil {
			return nil, err
		}
	}
	if err := runs[0].cmd.Err; err != nil {
		return nil, exitError{127, hint.With(err, "check the command's name and your PATH")}
	}
	ctx, stop := interruptible(c.Context)
	defer stop()
	if err := confirm(ctx, t, c.Bool("yes"), contexts...); err != nil {
		return nil, err
	}
	var reads errgroup.Group
	reads.SetLimit(16)
	for _, r := range runs {
		reads.Go(func() (err error) {
			var client *kubeapi.Client
			if len(spec.Sources) > 0 {
				if client, err = dial(r.config, r.context.Name, len(runs) == 1 && interactive()); err != nil {
					return err
				}
			}
			var skipped []podenv.Skip
			if r.cmd.Env, skipped, err = spec.Environ(ctx, client, r.config.Contexts[r.context.Name].Namespace, os.Environ()); err != nil {
				return fmt.Errorf("context %q: %w", r.context.Name, err)
			}
			for _, skip := range skipped {
				tell("warning", skip.String(), "")
			}
			return nil
		})
	}
	return runs, reads.Wait()
}

// alone runs the command on this terminal.
func (r privateRun) alone(c *invocation, t *terminal.Terminal) error {
	relay := process.NewRelay()
	defer relay.Stop()
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return r.do(c, t, relay)
}

func (r privateRun) do(c *invocation, t *terminal.Terminal, relay *process.Relay) error {
	file, err := private.Create(r.config, t.Store())
	if err != nil {
		return err
	}
	defer func() {
		moved, err := file.Close(c.Context)
		if warn(err); len(moved) > 0 {
			say("the command added %s; moved to your kubeconfig", text.List(reached(moved), 5))
		}
	}()
	if r.limit > 0 {
		defer time.AfterFunc(r.limit, func() {
			fmt.Fprint(os.Stderr, "\r\n")
			warn(cmp.Or(file.Revoke(c.Context), fmt.Errorf("the time limit on protected context %q is up, so this shell has no context now", r.context.Name)))
		}).Stop()
	}
	if r.cmd.Env = file.Environ(r.cmd.Env); r.isShell {
		if err := shell.Enter(r.cmd, file.Folder()); err != nil {
			return err
		}
	}
	code, err := relay.Run(r.cmd)
	if err != nil {
		return exitError{code, hint.With(err, "check the command's path and that it is executable")}
	} else if code != 0 {
		return exitError{code: code}
	}
	return nil
}
