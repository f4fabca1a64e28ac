package command

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"kcm/internal/guard/gate"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/stamp"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
)

const (
	// tick is how soon a command's pin follows the real files, its time limit and a killed gate.
	tick = 250 * time.Millisecond
	// thoroughEvery is after how many ticks a gate that hangs is noticed.
	thoroughEvery = 20
	// busyPause is the wait for a tool that is still writing the pin.
	busyPause = 2 * time.Millisecond
)

// A watch does for a command what the prompt does for a terminal.
type watch struct {
	*Command
	tell     func(string)
	usesGate bool
	stop     func()

	// inputs are the real files and the settings, and folder that of the pins.
	inputs, folder stamp.Files
	family         []*pin.Pin
	// events reports a write to a pin at once. It is nil where no entry could need the gate.
	events *fsnotify.Watcher
}

func startWatch(ctx context.Context, c *Command, usesGate bool, tell func(string)) *watch {
	w := &watch{Command: c, tell: tell, usesGate: usesGate, family: []*pin.Pin{new(*c.Pin)}}
	w.inputs = w.stampInputs()
	if usesGate {
		w.events, _ = fsnotify.NewWatcher() // past the system's limit, each tick still looks
		w.watchFamily()
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { w.followPins(ctx) })
	if usesGate {
		running.Go(func() { w.keepGate(ctx) })
	}
	w.stop = func() {
		cancel()
		if running.Wait(); w.events != nil {
			go w.events.Close() //nolint:errcheck // Linux takes some milliseconds over it, and nothing depends on it
		}
	}
	return w
}

func (w *watch) stampInputs() stamp.Files {
	inputs := stamp.Files{}
	inputs.AddTimes(slices.Concat(w.Pin.Files, settings.Inputs(w.Pin.SettingsFiles), []string{ready.IdentityPath()})...)
	return inputs
}

// watchFamily must follow each write of a pin, which puts a new file in its place.
func (w *watch) watchFamily() {
	for _, p := range w.family {
		if w.events != nil {
			_ = w.events.Add(p.Path) // a tool may have deleted it for a moment
		}
	}
}

func (w *watch) followPins(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var (
		written <-chan fsnotify.Event
		retry   <-chan time.Time
	)
	if w.events != nil {
		written = w.events.Events
	}
	// looked has the state in which each pin's edit was found to be harmless.
	looked := map[string]stamp.Files{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-written:
		case <-retry:
		case <-ticker.C:
			w.catchUp(ctx)
		}
		retry = nil
		for _, p := range w.family {
			if !w.usesGate || !p.Edited() || looked[p.Path].Unchanged() {
				continue
			}
			looked[p.Path] = stamp.Files{}
			looked[p.Path].AddTimes(p.Path)
			if !w.update(ctx, p, keeper.Shield) {
				looked[p.Path], retry = nil, time.After(busyPause)
			}
		}
		w.watchFamily()
	}
}

// catchUp finds the pins of switches inside the command, and brings all in step with the real files.
func (w *watch) catchUp(ctx context.Context) {
	if !w.folder.Unchanged() {
		w.folder = stamp.Files{}
		w.folder.AddTimes(filepath.Dir(w.Pin.Path))
		w.family = keeper.Family(w.Pin)
	}
	expired := slices.ContainsFunc(w.family, func(p *pin.Pin) bool { return p.Expired() && p.Lost.Context == "" && p.Context != "" })
	if !expired && !w.inputs.Moved() {
		return
	}
	w.inputs = w.stampInputs()
	for _, p := range w.family {
		if !w.update(ctx, p, keeper.Carry) {
			w.inputs = nil
		}
	}
}

// update returns false if it should be tried again. Any other fault is reported when the command ends.
func (w *watch) update(ctx context.Context, p *pin.Pin, depth keeper.Depth) bool {
	err := w.keeper.Update(ctx, p, depth, nil)
	if p.Notice != "" {
		_ = w.keeper.Update(ctx, p, keeper.Record, func(p *pin.Pin) {
			for _, line := range p.TakeNotice() {
				w.tell(line)
			}
		})
	}
	return !errors.Is(err, keeper.ErrBusy)
}

// keepGate starts a gate that has died, and logs in for a sandbox. Either can take seconds.
func (w *watch) keepGate(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for n := 1; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		_ = gate.Revive(ctx, n%thoroughEvery == 0) // a client's plugin reports the fault
		w.sandbox.renew(ctx, w.tell)
	}
}
