// Package command looks after the pin of one command under "kcm exec" or "kcm shell",
// from its start to its end.
package command

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/disk"
	"kcm/internal/terminal"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/merge"
)

// A Command has a pin that holds one context, and those of --with.
type Command struct {
	// Pin is as it was written.
	Pin *pin.Pin

	keeper    keeper.Keeper
	variables pin.Variables
	sandbox   *sandbox
	unlocks   []unlock.Unlock
	watch     *watch
	// scratch is the pin's folder, where the usual one cannot be written.
	scratch string
}

// making lets the commands of a fan-out share one terminal.
var making sync.Mutex

// Start writes a command's pin, and keeps it up to date until [Command.Close]. It
// passes on to tell what the user should know meanwhile.
func Start(ctx context.Context, t *terminal.Terminal, to terminal.Destination, o terminal.PinOptions, tell func(string)) (*Command, error) {
	c, usesGate, err := create(t, to, o)
	if err != nil {
		return nil, err
	}
	if o.Restrictions.Sandbox {
		if c.sandbox, err = newSandbox(ctx, c.Pin, tell); err != nil {
			_, _, closeErr := c.Close(ctx)
			return nil, errors.Join(err, closeErr)
		}
	}
	c.watch = startWatch(ctx, c, usesGate, tell)
	return c, nil
}

func create(t *terminal.Terminal, to terminal.Destination, o terminal.PinOptions) (c *Command, usesGate bool, err error) {
	making.Lock()
	defer making.Unlock()
	g, err := t.Guard()
	if err != nil {
		return nil, false, err
	}
	c = &Command{Pin: t.CommandPin(to, o)}
	c.keeper.Review = (&terminal.Review{Settings: t.Settings}).Check
	usesGate = g.UsesGate() || c.Pin.Restrictions.Any()
	if c.variables, err = t.Create(c.Pin); err == nil {
		return c, usesGate, nil
	}
	// A CI job may have no home that it can write.
	if c.scratch, _ = os.MkdirTemp("", "kcm-"); c.scratch == "" {
		return nil, false, err
	}
	c.Pin.Path, c.Pin.Contents = pin.NewPath(filepath.Join(c.scratch, "kcm", "pins"), c.Pin.Owner), nil
	if c.variables, err = t.Create(c.Pin); err != nil {
		return nil, false, errors.Join(err, disk.RemoveAll(c.scratch))
	}
	return c, usesGate, nil
}

// Kubeconfig returns the file that the command is to read.
func (c *Command) Kubeconfig() string { return *c.variables[pin.KubeconfigVariable] }

// Environ points an environment at the pin. Where env differs from this process's
// own, it beats the variables that the settings give to the context.
func (c *Command) Environ(env []string) []string {
	variables, own := c.variables.With(nil), os.Environ()
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		if !slices.Contains(own, pair) && !slices.Contains([]string{pin.KubeconfigVariable, pin.TerraformVariable, pin.Variable}, name) {
			delete(variables, name)
		}
	}
	return variables.Environ(env)
}

// Unlock opens a context's cluster for the command, until it ends.
func (c *Command) Unlock(to merge.Context, reason string) error {
	granted, err := unlock.Grant(unlock.Unlock{
		Unlock:   policy.Unlock{Until: time.Now().Add(unlock.Longest), Reason: reason},
		Terminal: c.Pin.Terminal.ID, Process: c.Pin.Terminal.Process, Cluster: guard.ClusterKey(to), Context: to.Name,
	})
	c.unlocks = append(c.unlocks, granted)
	return err
}

// Close carries to the real files what the command has changed, and ends the pin.
// It returns those changes, and what else the user should know.
func (c *Command) Close(ctx context.Context) (carried []merge.Change, notes []string, err error) {
	if c.watch != nil {
		c.watch.stop()
	}
	failures := []error{c.sandbox.close()}
	for _, u := range c.unlocks {
		failures = append(failures, u.End())
	}
	notes, err = c.keeper.Close(ctx, c.Pin)
	if carried = c.keeper.Carried; len(carried) > 0 {
		failures = append(failures, c.keeper.Changed(ctx, c.Pin.Files, carried), c.keeper.FollowStable(ctx, c.Pin.Files))
	}
	if err == nil && c.scratch != "" {
		err = disk.RemoveAll(c.scratch)
	}
	return carried, notes, errors.Join(append(failures, err)...)
}
