package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/cluster/podenv"
	"kcm/internal/doctor"
	"kcm/internal/guard/policy"
	"kcm/internal/terminal"
	"kcm/internal/terminal/command"
	"kcm/internal/terminal/fanout"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// privateFlags are those of "exec" and "shell".
func privateFlags() []cli.Flag {
	return append(pinFlags(),
		listFlag("env-from", "set variables from a ConfigMap or Secret, as `KIND/NAME`"),
		listFlag("env", "set a variable, as `KEY=VALUE`"),
		listFlag("with", "also give it the contexts that match this `PATTERN`"),
		listFlag("allow", "leave `[CONTEXT/]NAMESPACE` out of --read-only or --approve"),
		&cli.BoolFlag{Name: "for-sandbox", Usage: "give it a kubeconfig that needs no kcm, no home and no credential"},
		&cli.BoolFlag{Name: "unlock", Usage: "unlock a guarded cluster for this command alone"},
		reasonFlag(),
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
func prepare(c *invocation, t *terminal.Terminal, names, program []string) ([]privateRun, error) {
	spec, err := podenv.Parse(c.StringSlice("env-from"), c.StringSlice("env"))
	if err != nil {
		return nil, usage(err)
	}
	options, err := pinOptions(c)
	if err != nil {
		return nil, err
	}
	if err := addFurtherContexts(c, t, names, &options); err != nil {
		return nil, err
	}
	if err := exec.Command(program[0]).Err; err != nil {
		return nil, exitError{127, hint.With(err, "check the command's name and your PATH")}
	}
	ctx, stop := interruptible(c.Context)
	defer stop()
	caller := t.CallerIn(options)
	if slices.ContainsFunc(spec.Sources, func(s podenv.Source) bool { return s.Kind == podenv.Secret }) {
		reading := policy.Action{Kind: policy.Read, Secrets: true}
		if policy.Decide(policy.Situation{Caller: caller}, reading).Verdict != policy.Allow {
			return nil, hint.With(errors.New("--env-from cannot read a Secret under --hide-secrets"), "leave one of them out")
		}
	}
	approved, err := t.Destinations(caller, consent(ctx, c), slices.Concat(names, options.With)...)
	if err != nil {
		return nil, err
	}
	approved, further := approved[:len(names)], approved[len(names):]
	if !c.Bool("unlock") {
		warnOfIdleAllows(t, caller, options.Restrictions, approved, further)
	} else if err := confirmCommandUnlock(c, t, approved); err != nil {
		return nil, err
	}
	if options.Restrictions.Any() && !caller.Restrictions.Confined && !options.Restrictions.Sandbox {
		warnOfStartupFiles()
	}
	runs := make([]privateRun, len(approved))
	for i, to := range approved {
		if err := to.CheckComplete(); err != nil {
			return nil, err
		}
		runs[i] = privateRun{to: to, options: options, cmd: exec.Command(program[0], program[1:]...)}
	}
	return runs, readEnvironments(ctx, t, spec, runs, c.Bool("unlock"))
}

// addFurtherContexts reads --with and --allow. names are the contexts that the command is for.
func addFurtherContexts(c *invocation, t *terminal.Terminal, names []string, o *terminal.PinOptions) error {
	if patterns := c.StringSlice("with"); len(patterns) > 0 {
		further, err := selection{patterns: patterns}.contexts(t)
		if err != nil {
			return err
		}
		o.With = namesOf(further)
	}
	// With both flags, --allow lifts the stricter one, and changes there wait for a yes.
	limit := &o.Restrictions.ReadOnly
	if !limit.On {
		limit = &o.Restrictions.Approve
	}
	for _, value := range c.StringSlice("allow") {
		slash := strings.LastIndexByte(value, '/')
		at := policy.Place{Namespace: value[slash+1:]}
		switch err := merge.CheckNamespace(at.Namespace); {
		case !limit.On:
			return usage(hint.With(errors.New("--allow makes an exception, and nothing is restricted"), "add --read-only or --approve"))
		case at.Namespace == "":
			return usage(hint.With(fmt.Errorf("--allow %q names no namespace", value), "write NAMESPACE or CONTEXT/NAMESPACE"))
		case err != nil:
			return usage(err)
		case slash >= 0:
			if at.Context, err = expandShort(t, value[:slash]); err != nil {
				return err
			} else if !slices.Contains(names, at.Context) && !slices.Contains(o.With, at.Context) {
				return usage(hint.With(fmt.Errorf("--allow names context %q, which the command does not have", at.Context), "add it with --with"))
			}
		}
		limit.Except = append(limit.Except, at)
	}
	return nil
}

// warnOfIdleAllows names each --allow that a cluster's level overrules. further are the contexts of --with.
func warnOfIdleAllows(t *terminal.Terminal, caller policy.Caller, r policy.Restrictions, own, further []terminal.Destination) {
	for _, at := range slices.Concat(r.ReadOnly.Except, r.Approve.Except) {
		g, err := t.Guard()
		if err != nil {
			return
		}
		meant := own
		if at.Context != "" {
			meant = slices.DeleteFunc(slices.Concat(own, further), func(each terminal.Destination) bool { return each.Context().Name != at.Context })
		}
		for _, each := range meant {
			s := g.Situation(caller, each.Context())
			s.Restrictions = policy.Restrictions{}
			if policy.Decide(s, policy.Action{Kind: policy.Write, Namespace: at.Namespace}).Verdict == policy.Refuse {
				tell("warning", fmt.Sprintf("--allow does not open %s/%s, because that cluster is %s", t.ShortName(s.Context), at.Namespace, s.Level), "")
			}
		}
	}
}

// confirmCommandUnlock asks once for all the clusters that --unlock would open.
func confirmCommandUnlock(c *invocation, t *terminal.Terminal, to []terminal.Destination) error {
	g, err := t.Guard()
	if err != nil {
		return err
	}
	var (
		names []string
		held  policy.Decision
	)
	for _, each := range to {
		s := g.Situation(t.Caller(), each.Context())
		s.Agreed = c.Bool("yes")
		if d := policy.Decide(s, policy.Action{Kind: policy.Open, Text: "--unlock"}); d.Verdict == policy.Refuse {
			return d.Err()
		} else if d.Verdict == policy.Hold && s.Level.Guards() {
			names, held = append(names, s.Context), d
		}
	}
	return confirm(c, held, "unlock "+quotedList(names)+" for this command", "run this")
}

// warnOfStartupFiles names the lines that would take a nested shell out of a restricted pin.
func warnOfStartupFiles() {
	for _, f := range doctor.StartupFiles() {
		tell("warning", fmt.Sprintf("the restriction does not hold in a shell that reads %s:%d", short(f.File), f.Line), f.Remedy)
	}
}

// readEnvironments gives each command the variables of --env-from and --env.
func readEnvironments(ctx context.Context, t *terminal.Terminal, spec podenv.Spec, runs []privateRun, unlocked bool) error {
	var names []string
	for _, r := range runs {
		names = append(names, r.to.Context().Name)
	}
	config := sync.OnceValues(func() (*api.Config, error) { return configForReads(t, unlocked, names...) })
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
	running, err := command.Start(c.Context, t, r.to, r.options, func(line string) {
		if isTerminal(os.Stderr) {
			fmt.Fprint(os.Stderr, "\r\n") // a shell may be showing its prompt
		}
		tell("warning", line, "")
	})
	if err != nil {
		return nil, err
	}
	finish = func() {
		carried, notes, err := running.Close(context.WithoutCancel(c.Context))
		warn(err)
		sayThis(t, terminal.News{Carried: carried, Warnings: notes})
	}
	if c.Bool("unlock") {
		err = running.Unlock(r.to.Context(), c.String("reason"))
	}
	if r.cmd.Env = running.Environ(r.cmd.Env); err == nil && r.starting != nil {
		err = r.starting(running.Kubeconfig())
	}
	if err != nil {
		finish()
		return nil, err
	}
	return finish, nil
}
