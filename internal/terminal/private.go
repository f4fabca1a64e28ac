package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Private is the pin of one command under "kcm exec" or "kcm shell".
type Private struct {
	// Pin is as it was written.
	Pin *pin.Pin

	keeper    pin.Keeper
	variables pin.Variables
	watched   []shell.Watch
	scratch   string // the pin's folder, where the usual one cannot be written
}

// CheckComplete fails for a context that a command could not use.
func (d Destination) CheckComplete() error {
	if d.entry.Fingerprint != "" {
		return nil
	}
	return hint.With(fmt.Errorf("context %q is incomplete: it has no cluster", d.entry.Name), `run "kcm doctor"`)
}

// NewPrivate writes a pin that holds one context. Several may be made and used at once.
func (t *Terminal) NewPrivate(to Destination, o PinOptions) (*Private, error) {
	t.parallel.Lock()
	defer t.parallel.Unlock()
	p := t.nextPin(os.Getpid())
	if !p.Private {
		p.Until = time.Time{}
	}
	p.Private, p.Isolated, p.Context, p.Added = true, true, "", nil
	// An unlock reaches a terminal's children, and none of theirs reaches it.
	p.Terminal, p.Outer = "", p.Holders()
	t.aim(p, to.entry.Name, to, o, false)
	p.Path = pin.NewPath(pin.Folder(), p.Owner)

	private := &Private{Pin: p, watched: t.watchFiles()}
	private.keeper = pin.Keeper{Store: t.keeper.Store, Rules: t.keeper.Rules}
	var err error
	if private.variables, err = t.create(p); err == nil {
		return private, nil
	}
	// A CI job may have no home that it can write.
	if private.scratch, _ = os.MkdirTemp("", "kcm-"); private.scratch == "" {
		return nil, err
	}
	p.Path = pin.NewPath(filepath.Join(private.scratch, "kcm", "pins"), p.Owner)
	if private.variables, err = t.create(p); err != nil {
		return nil, errors.Join(err, disk.RemoveAll(private.scratch))
	}
	return private, nil
}

// Environ points an environment at the pin. Where env differs from this process's
// own, it beats the variables that the settings give to the context.
func (p *Private) Environ(env []string) []string {
	variables, own := merged(p.variables, nil), os.Environ()
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		if !slices.Contains(own, pair) && !slices.Contains([]string{kubeconfig.Variable, pin.TerraformVariable, pin.Variable}, name) {
			delete(variables, name)
		}
	}
	return variables.Environ(env)
}

// Follow keeps the pin in step with the real files and its time limit, until ctx
// ends. The command may have no prompt at which to do that. It passes on what the
// user should know.
func (p *Private) Follow(ctx context.Context, tell func(string)) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	limited := !p.Pin.Until.IsZero()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := shell.Rewatch(p.watched)
		expired := limited && p.Pin.Expired()
		if !expired && slices.Equal(now, p.watched) {
			continue
		}
		if p.refresh(ctx, tell) {
			p.watched, limited = now, limited && !expired
		}
	}
}

// refresh returns false if it should be tried again.
func (p *Private) refresh(ctx context.Context, tell func(string)) bool {
	done := true
	for _, member := range p.Pin.Family() {
		// Any other fault is reported when the command ends.
		if err := p.keeper.Refresh(ctx, member); errors.Is(err, pin.ErrBusy) {
			done = false
		}
		for line := range strings.Lines(member.Notice) {
			tell(strings.TrimSpace(line))
		}
		if member.Notice != "" {
			member.Notice = ""
			_ = member.SaveRecord() // at worst it is said again
		}
	}
	return done
}

// Close carries to the real files what the command has changed, and deletes the pin.
// It returns those changes, and what else the user should know.
func (p *Private) Close(ctx context.Context) (carried []merge.Change, news []string, err error) {
	news, err = p.keeper.Close(ctx, p.Pin)
	if err == nil && p.scratch != "" {
		err = disk.RemoveAll(p.scratch)
	}
	carried = p.keeper.Carried
	return carried, news, errors.Join(err, p.keeper.Changed(ctx, p.Pin.Files, carried))
}
