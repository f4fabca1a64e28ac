package main

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/podenv"
	"kcm/internal/doctor"
	"kcm/internal/terminal"
	"kcm/internal/text/hint"
)

// Under "kcm exec" or "kcm shell" with --read-only, only the commands listed here run.
var (
	// harmlessCommands hand out nothing, whichever kubeconfig they are given.
	harmlessCommands = []string{"kcm current", "kcm prompt", "kcm status", "kcm lock", "kcm init", "kcm completion", "kcm help"}
	// confinedCommands hand out no more than their pin has.
	confinedCommands = []string{"kcm", "kcm ls", "kcm use", "kcm ns", "kcm exec", "kcm shell", "kcm env"}
)

const leaveConfinement = `this runs under "kcm shell" or "kcm exec" with --read-only; ask the person who started that`

// checkConfinement refuses a command that could hand out a credential or more access.
// file is the value of --kubeconfig.
func checkConfinement(command, file string) error {
	if slices.Contains(harmlessCommands, command) || !terminal.IsConfined() {
		return nil
	}
	if !slices.Contains(confinedCommands, command) {
		return hint.With(fmt.Errorf("%q is not available here", command), leaveConfinement)
	}
	if t := terminal.Open(file, nil); !t.IsPrivate() || !t.IsReadOnly() {
		return hint.With(errors.New("another kubeconfig is not available here"), leaveConfinement)
	}
	return nil
}

// checkPrivateAccess refuses flags of "exec" and "shell" that would undo a restriction.
func checkPrivateAccess(c *invocation, t *terminal.Terminal, o terminal.PinOptions, spec podenv.Spec) error {
	readsSecret := slices.ContainsFunc(spec.Sources, func(s podenv.Source) bool { return s.Kind == podenv.Secret })
	switch {
	case c.Bool("unlock") && t.IsReadOnly():
		return hint.With(errors.New("--unlock cannot lift this terminal's --read-only"), "do it in a terminal that is not read-only")
	case readsSecret && (o.HideSecrets || t.Pin != nil && t.Pin.HideSecrets):
		return hint.With(errors.New("--env-from cannot read a Secret under --hide-secrets"), "leave one of them out")
	}
	return nil
}

// warnOfStartupFiles names the lines that would take a nested shell out of a read-only pin.
func warnOfStartupFiles() {
	for _, f := range doctor.StartupFiles() {
		tell("warning", fmt.Sprintf("--read-only does not hold in a shell that reads %s:%d", short(f.File), f.Line), f.Remedy)
	}
}

// configForReads returns the entries with which --env-from reads from the runs' clusters.
func configForReads(t *terminal.Terminal, runs []privateRun, unlocked bool) (*api.Config, error) {
	var mustBeOpen []string
	for _, r := range runs {
		mustBeOpen = append(mustBeOpen, r.to.Context().Name)
	}
	if !unlocked {
		return t.ConfigForReads(mustBeOpen...)
	}
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	_, err = t.AllowReads(config, true)
	return config, err
}
