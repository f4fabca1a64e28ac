// Package contextenv does what the settings ask for a context: its variables, followAWS and onSwitch.
package contextenv

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"kcm/internal/guard/policy"
	"kcm/internal/index"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// Variables returns the variables that the settings give to a pin's context.
// They are set at a switch, and get their earlier values back at the next.
func Variables(p *pin.Pin, loadSettings func() (*settings.Settings, error), loadView func() (index.View, error)) (pin.Variables, error) {
	variables := pin.Variables{}
	if p.Context == "" || slices.Contains(p.Scope.Local, p.Context) {
		return variables, nil
	}
	all, err := loadSettings()
	if err != nil {
		return nil, err
	}
	view, err := loadView()
	if err != nil {
		return nil, err
	}
	e, err := view.Need(p.Context)
	if err != nil {
		return nil, err
	}
	// The level is asked when the keys are, since an unlock may come first.
	if all.FollowAWS && policy.Decide(policy.Situation{Caller: p.Caller()}, policy.Action{Kind: policy.CloudKeys}).Verdict == policy.Allow {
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
func RunOnSwitch(ctx context.Context, all *settings.Settings, c merge.Context, env []string, output io.Writer) error {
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
