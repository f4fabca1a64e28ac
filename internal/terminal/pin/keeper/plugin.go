package keeper

import (
	"context"
	"errors"
	"path/filepath"

	"kcm/internal/guard/gate"
	"kcm/internal/host/credplugin"
	"kcm/internal/host/stamp"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
)

// OriginOf returns what the gate is told of a pin.
func OriginOf(p *pin.Pin) gate.Origin {
	return gate.Origin{Caller: p.Caller(), Files: p.Files, SettingsFiles: p.SettingsFiles}
}

// LocalToken is the gate's plugin, for a client that read the pin at path.
func LocalToken(ctx context.Context, path string) (credplugin.Credential, error) {
	stamps := stamp.Files{}
	stamps.AddContent(pin.RecordPath(path))
	p, k := pin.Load(path), &Keeper{}
	if p.Owner.Kind == "" {
		return credplugin.Credential{}, hint.With(errors.New("the pin that this context comes from has ended"), `run "kcm use" or "kcm exec" again`)
	}
	if p.Is(pin.Stable) {
		// Its programs have no prompt, and may be all that runs. This client has read the file, but the next need not.
		stamps.Add(append(settings.Inputs(p.SettingsFiles), p.Files...)...)
		stamps.Add(path)
		_ = k.Update(ctx, p, Carry, func(p *pin.Pin) { p.Notice = "" }) // "kcm doctor" names what is left
	}
	token, err := gate.LocalToken(ctx, path, OriginOf(p), stamps)
	if !errors.Is(err, gate.ErrStale) {
		return token, err
	}
	if filepath.Dir(path) != pin.Dir() || k.Update(ctx, p, Carry, nil) != nil {
		return token, hint.With(err, `run "kcm use" or "kcm exec" again`)
	}
	return token, hint.With(err, "kcm has renewed it; run the command again")
}
