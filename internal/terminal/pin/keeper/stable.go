package keeper

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"kcm/internal/host/stamp"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
)

const stableName = "stable"

// StablePath returns the one path for a stable file that is like p. Each context has a
// file of its own, so that asking for one never moves a program that was given another.
func StablePath(p *pin.Pin, named bool) string {
	name := stableName
	if named {
		readable := regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(p.Context, "-")
		name += "-" + readable[max(len(readable)-40, 0):]
	}
	if named || p.Restrictions.Any() || !p.Scope.IsWhole() || !slices.Equal(p.Files, kubeconfig.Paths("")) {
		parts := append([]string{fmt.Sprint(p.Restrictions, p.Scope.Kind)}, p.Files...)
		if named {
			parts = append(parts, p.Context)
		}
		name += "-" + stamp.Digest(parts...)[:6]
	}
	return filepath.Join(pin.Dir(), name+".yaml")
}

// StablePaths returns the stable files that there are.
func StablePaths() []string { return recordedAs(pin.Dir(), stableName) }

// KeepStable makes the stable file p if there is none, and else brings it up to date. With
// named, or if it has lost its context, it then has p's.
func (k *Keeper) KeepStable(ctx context.Context, p *pin.Pin, view index.View, named bool) error {
	p.Fixed = named
	asked := *p
	if !pin.Load(p.Path).Is(pin.Stable) {
		return k.Create(p, view, func() error { return nil })
	}
	return k.Update(ctx, p, Carry, func(p *pin.Pin) {
		if p.Notice, p.SettingsFiles = "", asked.SettingsFiles; named || p.Context == "" {
			p.Target, p.Lost = asked.Target, pin.Target{}
		}
	})
}

// FollowStable brings the stable files on files up to date.
func (k *Keeper) FollowStable(ctx context.Context, files []string) error {
	var failures []error
	for _, path := range StablePaths() {
		if p := pin.Load(path); p.Is(pin.Stable) && IsOn(p, files) {
			// It has no prompt at which to show a notice.
			if err := k.Update(ctx, p, Follow, func(p *pin.Pin) { p.Notice = "" }); !errors.Is(err, ErrBusy) {
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}
