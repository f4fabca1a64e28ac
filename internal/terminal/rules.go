package terminal

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// contextVariables returns the variables that the settings give to a pin's context.
// They are set at a switch, and get their earlier values back at the next.
func (t *Terminal) contextVariables(p *pin.Pin) (pin.Variables, error) {
	variables := pin.Variables{}
	if p.Context == "" {
		return variables, nil
	}
	all, err := t.Settings()
	if err != nil {
		return nil, err
	}
	view, err := t.realView()
	if err != nil {
		return nil, err
	}
	e, err := view.Need(p.Context)
	if err != nil {
		return nil, err
	}
	// AWS credentials would get round a read-only pin.
	if all.FollowAWS && !p.ReadOnly {
		following, err := awsVariables(p, view, e)
		if err != nil {
			return nil, err
		}
		maps.Copy(variables, following)
	}
	for name, value := range all.Contexts.For(e.Context).Env {
		variables[string(name)] = &value
	}
	return variables, nil
}

// insideOnSwitch keeps a switch in an onSwitch command from running that command again.
const insideOnSwitch = "KCM_IN_ON_SWITCH"

// RunOnSwitch runs the command that the settings give for a switch to c, if there
// is one. env is the environment after the switch.
func (t *Terminal) RunOnSwitch(ctx context.Context, c merge.Context, env []string, output io.Writer) error {
	all, err := t.Settings()
	if err != nil {
		return err
	}
	command := all.Contexts.For(c).OnSwitch
	if command == "" || os.Getenv(insideOnSwitch) != "" {
		return nil
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, "powershell", "-NoProfile", "-Command", command)
	}
	cmd.Env = append(slices.Clip(env), insideOnSwitch+"=1", "KCM_CONTEXT="+c.Name, "KCM_NAMESPACE="+c.Namespace)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Run(); err != nil {
		return hint.With(fmt.Errorf("the onSwitch command for %q failed: %w", c.Name, err),
			"the switch stands; correct the command in your settings")
	}
	return nil
}

// AfterSwitch is [Terminal.RunOnSwitch] for the context that this terminal has just gone to.
func (t *Terminal) AfterSwitch(ctx context.Context, output io.Writer) error {
	if all, err := t.Settings(); err != nil || len(all.Contexts) == 0 {
		return err
	}
	current, err := t.Current()
	if err != nil {
		return err
	}
	return t.RunOnSwitch(ctx, current.Context, t.sent.Environ(os.Environ()), output)
}
