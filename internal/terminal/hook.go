package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"kcm/internal/guard/gate"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/process"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/terminal/contextenv"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
)

// Hook is the work of a prompt at which something has changed. It answers the
// shell even if it fails, so that a lasting fault is reported once.
func (t *Terminal) Hook(ctx context.Context) error {
	if t.shell == nil {
		return nil
	}
	left := t.followReplacement()
	left = left.With(t.followVariable())
	if t.shell.Loading && t.shell.Interactive {
		_ = settings.KeepRules() // the rules hold here without it, and a fault in them shows in the prompt
	}
	// Neither waits long for a lock. What they miss now, the next change does.
	brief, stop := context.WithTimeout(ctx, 2*time.Second)
	defer stop()
	if !t.shell.FromInit && !t.Pin.Is(pin.Command) {
		t.sweep(brief, keeper.Latest)
	}
	watches := t.watchFiles()
	changes, err := t.renewPin(ctx)
	busy := errors.Is(err, keeper.ErrBusy)
	if busy {
		err = nil
	} else if t.Pin == nil {
		t.noteMove()
	}
	if err == nil && !busy {
		t.tidy(brief)
	}
	// Nothing that the shell watches changes when a full disk has room again.
	again := busy || err != nil && t.Pin != nil && t.Pin.Context != "" && keeper.HasEnded(t.Pin)
	return errors.Join(err, t.reply(left.With(changes), watches, again))
}

// tidy does at a prompt what is not this terminal's alone.
func (t *Terminal) tidy(ctx context.Context) {
	brief, stop := context.WithTimeout(ctx, 100*time.Millisecond)
	defer stop()
	_ = t.Store().Remember(brief)
	if t.Pin == nil {
		t.Remember()
	}
	if !t.shell.FromInit {
		_ = t.keeper.FollowStable(ctx, t.Files) // its plugin tries again
		_ = gate.Revive(ctx, true)              // a client's plugin reports the fault
		shell.Tidy()
	}
	if t.shell.Interactive {
		t.loss = t.Store().NewLoss()
	}
}

// followVariable deals with a KUBECONFIG that has been changed since the pin was
// set. A startup file's change leaves the terminal on its pin. The user's own ends
// the pin, and the result is then the changes that take the shell off it.
func (t *Terminal) followVariable() pin.Variables {
	if inherited := pin.Inherited(); inherited != nil && inherited.Restrictions.Confined {
		if !t.shell.Loading && os.Getenv(kubeconfig.Variable) != inherited.Kubeconfig() {
			t.news = append(t.news, "in a restricted shell, a change to KUBECONFIG is undone")
		}
		t.Pin = pin.Load(inherited.Path)
		t.Files, t.ahead = t.Pin.Files, nil
		return nil
	}
	if t.Pin != nil {
		if name, _ := t.currentAhead(); name == "" || t.shell.Loading {
			return nil
		}
		return t.widenedList().With(t.leavePin(t.Pin))
	}
	inherited := pin.Inherited()
	if inherited == nil {
		return nil
	}
	p := pin.Load(inherited.Path)
	switch {
	case t.shell.Loading && p.Is(pin.Command):
		t.Pin, t.Files = p, p.Files
	case t.shell.Loading && keeper.IsOn(p, t.Files):
		t.Pin = p
	default:
		return t.leavePin(p)
	}
	return nil
}

// leavePin returns the changes that end a pin. They leave KUBECONFIG as it is.
func (t *Terminal) leavePin(p *pin.Pin) pin.Variables {
	if !t.shell.Loading {
		t.news = append(t.news, "KUBECONFIG has changed, so this terminal is no longer pinned")
	}
	t.Pin, t.ahead = nil, nil
	changes := p.Leave()
	delete(changes, kubeconfig.Variable)
	return changes
}

// renewPin refreshes the pin, and gives the shell one of its own if it needs that.
// It returns the changes to the shell's variables.
func (t *Terminal) renewPin(ctx context.Context) (pin.Variables, error) {
	if t.shell.Loading && (t.Pin == nil || t.Pin.Is(pin.Stable)) && t.wantsStableFile() {
		_, changes, err := t.Stable(ctx, Destination{}, PinOptions{})
		t.Pin = nil
		return changes, err
	} else if t.Pin == nil && t.shell.Loading && t.shell.PinAtStart {
		return t.pinInPlace()
	} else if t.Pin == nil {
		return nil, nil
	}
	stale := t.refreshPin(ctx, keeper.Carry)
	if t.shell.Subshell || t.Pin.Frozen {
		return nil, stale // a subshell could not keep new variables
	}
	self := process.IDOf(t.shell.PID)
	if t.Pin.Is(pin.Nobody) && t.Pin.Exists() {
		stale = errors.Join(stale, t.keeper.Update(ctx, t.Pin, keeper.Record, func(p *pin.Pin) {
			if p.Is(pin.Nobody) {
				p.Owner, p.Terminal.Process = pin.Owner{Kind: pin.Folder, Process: self}, cmp.Or(p.Terminal.Process, self)
			}
		}))
	}
	// An earlier kcm stored only the number.
	owner := t.Pin.Owner.Process
	shared := owner != self && owner != (process.ID{PID: self.PID}) && !t.Pin.Is(pin.Command)
	if stale == nil && (shared || !slices.Equal(t.Files, t.Pin.Files)) {
		next := t.nextPinHere()
		if shared && t.shell.Interactive {
			next.Terminal, next.Outer = pin.Terminal{ID: pin.NewID(), Process: self}, nil // such as a new pane
		}
		changes, err := t.adopt(next)
		if err == nil {
			return changes, nil
		}
		stale = err
	}
	if t.variablesAreSet() || len(t.Pin.Contents) == 0 || t.Pin.Is(pin.Stable) {
		return nil, stale
	}
	// The pin itself matters more than its context's variables.
	extra, err := contextenv.Variables(t.Pin, t.Settings, t.realView)
	changes := t.Pin.Enter(extra)
	if err != nil {
		return changes, errors.Join(stale, err)
	}
	t.noteRenamedRules(changes)
	if was := pin.Inherited(); was != nil && was.Path != t.Pin.Path {
		changes = leftoverVariables(pin.Load(was.Path), t.Pin).With(changes)
	}
	before := t.Pin.Before
	return changes, errors.Join(stale, t.keeper.Update(ctx, t.Pin, keeper.Record, func(p *pin.Pin) { p.Before = before }))
}

// wantsStableFile reports whether the shell's variables are for a program that will outlive it,
// and that a pin or the guard would otherwise leave without a cluster.
func (t *Terminal) wantsStableFile() bool {
	if !t.shell.PinAtStart {
		if g, err := t.Guard(); err != nil || !g.Guards() {
			return false
		}
	}
	return readByDesktopProgram(t.shell.PID)
}

// PinHere gives the calling shell a pin of its own, on the context that it has.
func (t *Terminal) PinHere() (err error) {
	var changes pin.Variables
	if t.Pin == nil {
		changes, err = t.pinInPlace()
	} else {
		changes, err = t.adopt(t.nextPinHere())
	}
	if err != nil {
		return err
	}
	return t.reply(changes, t.watchFiles(), false)
}

// variablesAreSet reports whether the shell has had the variables for the pin's context.
func (t *Terminal) variablesAreSet() bool {
	inherited := pin.Inherited()
	return !t.shell.Loading && os.Getenv(kubeconfig.Variable) == t.Pin.Kubeconfig() &&
		inherited != nil && inherited.Path == t.Pin.Path && inherited.Context == t.Pin.Context
}

// pinInPlace pins the terminal to the files' current context. That is no switch,
// since the terminal is there already.
func (t *Terminal) pinInPlace() (pin.Variables, error) {
	var here Destination
	view, err := t.realView()
	if err != nil {
		return nil, fmt.Errorf("this terminal is not pinned: %w", err)
	}
	if e, found, _ := view.Find(view.Current()); found {
		here.entry = e
	}
	next := t.nextPin(t.shellOwner())
	t.point(next, here.entry.Name, here, PinOptions{}, false)
	return t.adopt(next)
}

// noteMove tells an unpinned terminal that the file has taken it elsewhere.
func (t *Terminal) noteMove() {
	last, ok := t.shell.LastReply()
	now, err := t.CurrentName()
	if !ok || err != nil || last.Files != t.filesKey() || last.Context == now || last.Context == "" {
		return
	}
	to := fmt.Sprintf("to %q", now)
	if now == "" {
		to = "to no context"
	}
	t.news = append(t.news, fmt.Sprintf("the kubeconfig has moved this terminal from %q %s, because it is not pinned", last.Context, to))
}

// filesKey stands for the files that an unpinned terminal follows. It is "" for a pinned one.
func (t *Terminal) filesKey() string {
	if t.Pin != nil {
		return ""
	}
	return FilesKey(t.Files)
}

// FilesKey stands for a list of files in a reply.
func FilesKey(files []string) string { return kubeconfig.Hash([]byte(strings.Join(files, "\n"))) }

func (t *Terminal) watchFiles() []shell.Watch {
	return shell.Watching(slices.Concat(t.Files, settings.Inputs(settings.AbsolutePaths()), keeper.StablePaths())...)
}

// watchGuard makes the prompt follow an unlock or a lock in another terminal, and the end of the gate.
func (t *Terminal) watchGuard(r *shell.Reply) {
	if all, err := t.Settings(); err == nil && all.Protected.Any() || t.Pin != nil && t.Pin.Restrictions.Any() {
		var owner string
		owner, r.Process = gate.Watch()
		r.Watches = append(r.Watches, shell.Watching(unlock.Dir(), owner)...)
	}
}

// reply gives the shell its new state. With again, the shell asks again at the next prompt.
func (t *Terminal) reply(changes pin.Variables, watches []shell.Watch, again bool) error {
	t.takeNotice()
	r := shell.Reply{Variables: changes.With(nil), Watches: watches}
	r.Context, _ = t.CurrentName() // the prompt shows a fault
	r.Files = t.filesKey()
	if t.Pin != nil {
		if !t.Pin.Is(pin.Stable) && !t.Pin.Frozen {
			r.Variables[pin.Variable] = new(t.Pin.Brief())
		}
		r.Watches = append(r.Watches, shell.Watching(t.Pin.Path, pin.RecordPath(t.Pin.Path))...)
	}
	t.watchGuard(&r)
	prompt, err := t.Prompt(os.Getenv(FormatVariable))
	if err != nil {
		prompt = Prompt{Text: "?"}
	}
	if r.Prompt = prompt.For(t.shell.Shell); prompt.loginFile != "" {
		r.Watches = append(r.Watches, shell.Watching(prompt.loginFile)...)
	}
	if r.Until = prompt.Until; t.Pin != nil && t.Pin.Context != "" && !t.Pin.Expired() {
		r.Until = policy.Earlier(r.Until, t.Pin.Restrictions.Until)
	}
	if again {
		r.Until = time.Unix(1, 0)
	}
	if err := t.shell.Send(r); err != nil {
		err = fmt.Errorf("cannot answer the shell: %w", err)
		return hint.With(err, "free some space, or set XDG_STATE_HOME to a folder that kcm can write")
	}
	if t.shell.IsOutdated() && changes[pin.TerraformVariable] != nil && t.shell.Interactive {
		t.news = append(t.news, `this terminal loaded an earlier "kcm init", so Terraform does not follow it; open a new one`)
	}
	t.sent = r.Variables
	return nil
}
