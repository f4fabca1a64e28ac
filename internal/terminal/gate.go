package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/guard"
	"kcm/internal/guard/clearance"
	"kcm/internal/guard/gate"
	"kcm/internal/index"
	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/terminal/pin"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// gateDetours sends a pin's guarded contexts through the gate, or all of them if the
// pin is read-only.
func gateDetours(p *pin.Pin, g *guard.Guard, view index.View) (pin.Detours, error) {
	gated, levels := g.Gated()
	if len(gated) == 0 && !p.ReadOnly {
		return pin.Detours{}, nil
	}
	id, err := gate.LoadIdentity(context.Background()) // its only wait has a limit
	if err != nil {
		return pin.Detours{}, fmt.Errorf("cannot set up the guard: %w", err)
	}
	if p.ReadOnly {
		if gated, err = view.Contexts(); err != nil {
			return pin.Detours{}, err
		}
	}
	byName := sync.OnceValue(func() map[string]merge.Context {
		all := map[string]merge.Context{}
		for _, c := range gated {
			all[c.Name] = c
		}
		return all
	})
	program := source.Self()
	route := func(name string, cluster *api.Cluster, user *api.AuthInfo) (*api.Cluster, *api.AuthInfo) {
		c, isGated := byName()[name]
		if !isGated {
			return nil, nil
		}
		limits := gate.Limits{
			Context: name, Cluster: guard.ClusterKey(c), Access: g.Access(c),
			ReadOnly: p.ReadOnly, HideSecrets: p.HideSecrets,
		}
		return id.Route(limits, cluster, user, program, pin.PathPlaceholder)
	}
	key := fmt.Sprintln(levels, p.ReadOnly, p.HideSecrets, id.Fingerprint(), program)
	return pin.Detours{Key: key, Route: route}, nil
}

// readOnlyVariable tells kcm's own commands about a read-only pin, even where they are
// given another kubeconfig.
func readOnlyVariable(p *pin.Pin) pin.Variables {
	switch {
	case p.ReadOnly && p.Private:
		return pin.Variables{clearance.ReadOnlyVariable: new(clearance.Confined)}
	case p.ReadOnly:
		return pin.Variables{clearance.ReadOnlyVariable: new("1")}
	}
	return nil
}

// IsReadOnly reports whether this terminal's pin was made with --read-only.
func (t *Terminal) IsReadOnly() bool { return t.Pin != nil && t.Pin.ReadOnly }

// UnlessGated returns a consent for going somewhere in a pin. It leaves out the
// contexts where the gate will refuse every change, since nothing can go wrong there.
func (t *Terminal) UnlessGated(consent Consent, readOnly bool) Consent {
	if consent == nil {
		return nil
	}
	return func(protected []merge.Context) error {
		if readOnly || t.IsReadOnly() && t.IsPrivate() {
			return nil
		}
		g, err := t.Guard()
		if err != nil {
			return err
		}
		open := slices.DeleteFunc(protected, func(c merge.Context) bool {
			standing := standingOf(t.Pin, g, c)
			return standing.Level.NeedsUnlock() && standing.Unlocked.IsZero()
		})
		if len(open) == 0 {
			return nil
		}
		return consent(open)
	}
}

// LocalToken is the gate's plugin, for a client that read the pin at path.
func LocalToken(ctx context.Context, path string) (warm.Token, error) {
	var basis clearance.Clearance
	basis.RestsOn(pin.RecordPath(path))
	p := pin.Load(path)
	if p.Terminal == "" {
		return warm.Token{}, hint.With(errors.New("the pin that this context comes from has ended"), `run "kcm use" or "kcm exec" again`)
	}
	token, err := gate.LocalToken(ctx, path, gate.Caller{Holders: p.Holders(), Until: cmp.Or(p.Deadline, p.Until)}, basis)
	if !errors.Is(err, gate.ErrStale) {
		return token, err
	}
	// This client has read the old route, but the next one need not.
	t := Open(path, nil)
	if t.Pin == nil || t.refreshPin(ctx) != nil {
		return token, hint.With(err, `run "kcm use" or "kcm exec" again`)
	}
	return token, hint.With(err, "kcm has renewed it; run the command again")
}

// ConfigForReads is [Terminal.Config] for kcm's own reads from some contexts, which do
// not go through the gate. It fails if one of them is locked.
func (t *Terminal) ConfigForReads(names ...string) (*api.Config, error) {
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	locked, err := t.AllowReads(config, false)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if slices.Contains(locked, name) {
			return nil, hint.With(fmt.Errorf("context %q is locked", name), `run "kcm unlock %s"`, text.Word(name))
		}
	}
	return config, nil
}

// AllowReads lets "kcm token" answer the plugins in config, for reads that kcm makes
// itself. It returns the contexts that are locked, unless evenLocked is set.
func (t *Terminal) AllowReads(config *api.Config, evenLocked bool) (locked []string, err error) {
	g, err := t.Guard()
	if err != nil || !g.Enforces() && !t.IsReadOnly() {
		return nil, err
	}
	if _, err := gate.LoadIdentity(context.Background()); err != nil {
		return nil, err
	}
	contexts, err := t.Contexts()
	if err != nil {
		return nil, err
	}
	pass := api.ExecEnvVar{Name: clearance.PassVariable, Value: clearance.Pass()}
	for _, c := range contexts {
		user := config.AuthInfos[c.User]
		if t.standingUnder(g, c).Access() == settings.Locked && !evenLocked {
			locked = append(locked, c.Name)
		} else if user != nil && user.Exec != nil && !slices.Contains(user.Exec.Env, pass) {
			user.Exec.Env = append(user.Exec.Env, pass)
		}
	}
	return locked, nil
}
