package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
	"kcm/internal/terminal"
	"kcm/internal/terminal/contextenv"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/merge"
)

// flags are the parsed flags and arguments.
type flags = cli.Context

// An invocation is one run of a command: its flags, its arguments and who called it.
type invocation struct {
	*flags
	context.Context
	// shell is the shell function that started this process, or nil.
	shell *shell.Caller
	// tail is what followed "--", for the commands that pass it on.
	tail []string
}

// invocationKey is where the invocation waits in the app's metadata until its flags are parsed.
const invocationKey = "invocation"

// action adapts a command's function to urfave/cli.
func action(run func(*invocation) error) cli.ActionFunc {
	return func(parsed *cli.Context) error {
		c := parsed.App.Metadata[invocationKey].(*invocation)
		contextenv.UseOwnAWSVariables()
		c.flags, c.Context = parsed, traced(parsed)
		if err := checkCommand(c.App.Name, c.String("kubeconfig")); err != nil {
			return err
		}
		return run(c)
	}
}

// checkCommand asks whether this process may run a command at all. file is the value of --kubeconfig.
func checkCommand(name, file string) error {
	// The gate's plugin logs in with "kcm token" or "kcm tunnel", and the answer reaches only the gate.
	if ready.ForGate() {
		return nil
	}
	caller, _ := pin.Surroundings()
	action, matters := policy.Command(name, func() bool {
		return !caller.Restrictions.Confined || terminal.Open(file, nil).Pin.Caller().Restrictions.Confined
	})
	// A switch would make a pin for which there is no sandbox's copy.
	if caller.Restrictions.Sandbox {
		action, matters = policy.Command(name, func() bool { return false })
		action.Text = `"` + name + `"`
	}
	if !matters {
		return nil
	}
	return policy.Decide(policy.Situation{Caller: caller}, action).Err()
}

// mayManage is checkCommand for a part of a command that reaches past the pin.
func mayManage(what string) error {
	caller, _ := pin.Surroundings()
	return policy.Decide(policy.Situation{Caller: caller}, policy.Action{Kind: policy.Manage, Text: what}).Err()
}

// openForReading returns the terminal for a command that reports. It writes to no kubeconfig.
func (c *invocation) openForReading() *terminal.Terminal {
	return terminal.Open(c.String("kubeconfig"), c.shell)
}

// openForSwitch returns the terminal for a command that goes to a context. It first
// saves what other tools have changed in pins.
func (c *invocation) openForSwitch() *terminal.Terminal {
	t := c.openForReading()
	warn(t.SavePinEdits(c.Context, keeper.Latest))
	sayNews(t)
	return t
}

// openForChange returns the terminal for a command that changes entries. Except in
// a dry run, it first saves what other tools have changed in pins.
func (c *invocation) openForChange() (*terminal.Terminal, error) {
	t := c.openForReading()
	if _, err := t.Settings(); err != nil || c.Bool("dry-run") {
		return t, err
	}
	warn(t.SavePinEdits(c.Context, keeper.Every))
	sayNews(t)
	return t, nil
}

// sayNews tells what has happened to the terminal that no command of kcm asked for.
func sayNews(t *terminal.Terminal) { sayThis(t, t.News()) }

func sayThis(t *terminal.Terminal, news terminal.News) {
	sayCarried(t, news.Carried)
	if news.Moved != "" {
		say("%s", news.Moved)
	}
	warn(news.Loss)
	for _, line := range news.Warnings {
		tell("warning", line, "")
	}
}

func sayCarried(t *terminal.Terminal, carried []merge.Change) {
	var done []string
	for _, change := range carried {
		if change.Was != "" {
			done = append(done, "renamed "+change.Was+" to "+change.Context)
		} else if change.Context != "" {
			done = append(done, string(change.Action)+" "+change.Context)
		}
	}
	if len(done) > 0 {
		say("another tool %s in a pin; saved in %s", text.List(done, 5), short(t.Home()))
	}
}
