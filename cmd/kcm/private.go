package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/cluster/podenv"
	"kcm/internal/terminal"
	"kcm/internal/terminal/fanout"
	"kcm/internal/text/hint"
)

// privateFlags are those of "exec" and "shell".
func privateFlags() []cli.Flag {
	return append(pinFlags(),
		listFlag("env-from", "set variables from a ConfigMap or Secret, as `KIND/NAME`"),
		listFlag("env", "set a variable, as `KEY=VALUE`"),
		&cli.BoolFlag{Name: "unlock", Usage: "unlock a read-only or locked cluster for this command alone"},
		yesFlag())
}

// A privateRun is a command that is ready to run against one context.
type privateRun struct {
	to      terminal.Destination
	options terminal.PinOptions
	cmd     *exec.Cmd
	// starting, if set, runs once cmd has its environment. pin is the kubeconfig's path.
	starting func(pin string) error
}

// prepare does all that can fail or ask, before any program starts.
func prepare(c *invocation, t *terminal.Terminal, names, command []string) ([]privateRun, error) {
	spec, err := podenv.Parse(c.StringSlice("env-from"), c.StringSlice("env"))
	if err != nil {
		return nil, usage(err)
	}
	options, err := pinOptions(c)
	if err != nil {
		return nil, err
	}
	if err := exec.Command(command[0]).Err; err != nil {
		return nil, exitError{127, hint.With(err, "check the command's name and your PATH")}
	}
	ctx, stop := interruptible(c.Context)
	defer stop()
	if err := checkPrivateAccess(c, t, options, spec); err != nil {
		return nil, err
	}
	asking := consent(ctx, c)
	if !c.Bool("unlock") {
		asking = t.UnlessGated(asking, options.ReadOnly || t.IsReadOnly())
	}
	approved, err := t.Approve(asking, names...)
	if err != nil {
		return nil, err
	}
	if options.ReadOnly && !terminal.IsConfined() {
		warnOfStartupFiles()
	}
	runs := make([]privateRun, len(approved))
	for i, to := range approved {
		if err := to.CheckComplete(); err != nil {
			return nil, err
		}
		runs[i] = privateRun{to: to, options: options, cmd: exec.Command(command[0], command[1:]...)}
	}
	return runs, readEnvironments(ctx, t, spec, runs, c.Bool("unlock"))
}

// readEnvironments gives each command the variables of --env-from and --env.
func readEnvironments(ctx context.Context, t *terminal.Terminal, spec podenv.Spec, runs []privateRun, unlocked bool) error {
	config := sync.OnceValues(func() (*api.Config, error) { return configForReads(t, runs, unlocked) })
	read := func(r privateRun) error {
		name, namespace := r.to.Context().Name, r.options.Namespace
		var client *kubeapi.Client
		if len(spec.Sources) > 0 {
			all, err := config()
			if err != nil {
				return err
			}
			if client, err = dial(all, name, len(runs) == 1 && interactive()); err != nil {
				return err
			}
			if namespace == "" {
				namespace = r.to.Context().Namespace
			}
		}
		env, skipped, err := spec.Environ(ctx, client, namespace, os.Environ())
		if err != nil {
			return fmt.Errorf("context %q: %w", name, err)
		}
		for _, skip := range skipped {
			tell("warning", skip.String(), "")
		}
		r.cmd.Env = env
		return nil
	}
	var reads errgroup.Group
	reads.SetLimit(16)
	for _, r := range runs {
		reads.Go(func() error { return read(r) })
	}
	return reads.Wait()
}

// alone runs the command on this terminal.
func (r privateRun) alone(c *invocation, t *terminal.Terminal) error {
	finish, err := r.pin(c, t)
	if err != nil {
		return err
	}
	defer finish()
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	code, err := fanout.Alone(r.cmd, c.Duration("timeout"), isTerminal(os.Stdin))
	switch {
	case errors.Is(err, fanout.ErrTimedOut):
		return exitError{code, fmt.Errorf("the command %w", err)}
	case err != nil:
		return exitError{code, hint.With(err, "check the command's path and that it is executable")}
	case code != 0:
		return exitError{code: code}
	}
	return nil
}

// pin gives the command its private pin, and keeps that up to date until finish is called.
func (r privateRun) pin(c *invocation, t *terminal.Terminal) (finish func(), err error) {
	private, err := t.NewPrivate(r.to, r.options)
	if err != nil {
		return nil, err
	}
	lock := func() error { return nil }
	running, stop := context.WithCancel(c.Context)
	var following sync.WaitGroup
	following.Go(func() {
		private.Follow(running, func(line string) {
			if isTerminal(os.Stderr) {
				fmt.Fprint(os.Stderr, "\r\n") // a shell may be showing its prompt
			}
			tell("warning", line, "")
		})
	})
	finish = func() {
		stop()
		following.Wait()
		warn(lock())
		carried, news, err := private.Close(context.WithoutCancel(c.Context))
		warn(err)
		sayCarried(t, carried)
		for _, line := range news {
			tell("warning", line, "")
		}
	}
	if c.Bool("unlock") {
		granted, err := private.Unlock(r.to)
		lock = granted.End
		if err != nil {
			finish()
			return nil, err
		}
	}
	r.cmd.Env = private.Environ(r.cmd.Env)
	if r.starting != nil {
		if err := r.starting(private.Pin.Path); err != nil {
			finish()
			return nil, err
		}
	}
	return finish, nil
}
