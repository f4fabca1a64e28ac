package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"kcm/internal/host/process"
	"kcm/internal/text"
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

func runExec(c *invocation) error {
	if c.Int("parallel") < 1 {
		return usage(errors.New("--parallel must be at least 1"))
	}
	t := c.openForSwitch()
	chosen, err := selectContexts(c, t, c.Args().Slice())
	if err != nil {
		return err
	}
	runs, err := prepare(c, t, namesOf(chosen), c.tail)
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
		width = max(width, len(text.Safe(r.to.Context().Name)))
	}
	all.SetLimit(c.Int("parallel"))
	for i, r := range runs {
		all.Go(func() error {
			prefix := fmt.Sprintf("%-*s | ", width, text.Safe(r.to.Context().Name))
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
			failed = append(failed, fmt.Sprintf("%s (exit %d)", runs[i].to.Context().Name, code))
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return exitError{cmp.Or(codes...), fmt.Errorf("the command failed in %d of %d contexts: %s", len(failed), len(runs), text.List(failed, 10))}
}
