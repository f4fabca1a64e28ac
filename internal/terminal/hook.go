package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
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
	left = merged(left, t.followVariable())
	watches := t.watchFiles()
	changes, err := t.renewPin(ctx)
	busy := errors.Is(err, pin.ErrBusy)
	if busy {
		err = nil
	}
	if t.Pin == nil && !busy {
		t.noteMove()
	}
	if err == nil && !busy {
		t.tidy(ctx)
		if t.shell.Interactive {
			t.Loss = t.Store().NewLoss()
		}
	}
	return errors.Join(err, t.reply(merged(left, changes), watches, busy))
}

// tidy does not wait for a lock. What it misses now, the next change does.
func (t *Terminal) tidy(ctx context.Context) {
	brief, stop := context.WithTimeout(ctx, 100*time.Millisecond)
	defer stop()
	_ = t.Store().Remember(brief)
	if !t.shell.FromInit {
		t.SaveOtherPins(brief)
		shell.Tidy()
	}
}

// followVariable deals with a KUBECONFIG that has been changed since the pin was
// set. A startup file's change leaves the terminal on its pin. The user's own ends
// the pin, and the result is then the changes that take the shell off it.
func (t *Terminal) followVariable() pin.Variables {
	if inherited := pin.Inherited(); inherited.IsConfined() {
		if !t.shell.Loading && os.Getenv(kubeconfig.Variable) != inherited.Path {
			t.news = append(t.news, "with --read-only, a change to KUBECONFIG is undone")
		}
		t.Pin = pin.Load(inherited.Path)
		t.Files, t.ahead = t.Pin.Files, nil
		return nil
	}
	if t.Pin != nil {
		if name, _ := t.currentAhead(); name == "" || t.shell.Loading {
			return nil
		}
		return merged(t.widenedList(), t.leavePin(t.Pin))
	}
	inherited := pin.Inherited()
	if inherited == nil {
		return nil
	}
	p := pin.Load(inherited.Path)
	switch {
	case t.shell.Loading && p.Private:
		t.Pin, t.Files = p, p.Files
	case t.shell.Loading && p.IsOn(t.Files):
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
	if t.Pin == nil && t.shell.Loading && t.shell.PinAtStart {
		return t.pinInPlace()
	} else if t.Pin == nil {
		return nil, nil
	}
	stale := t.refreshPin(ctx)
	if t.shell.Subshell {
		return nil, stale // it could not keep new variables
	}
	if t.Pin.IsUnclaimed() && t.Pin.Exists() {
		t.Pin.Owner = t.shell.PID
		stale = errors.Join(stale, t.Pin.SaveRecord())
	}
	shared := t.Pin.Owner != t.shell.PID && !t.Pin.Private
	if stale == nil && (shared || !slices.Equal(t.Files, t.Pin.Files)) {
		next := t.nextPinHere(t.shell.PID)
		if shared && t.shell.Interactive {
			next.Terminal, next.Outer = "", nil // such as a new pane, which is a terminal of its own
		}
		changes, err := t.adopt(next)
		if err == nil {
			return changes, nil
		}
		stale = err
	}
	if t.variablesAreSet() || !t.Pin.IsWritten() {
		return nil, stale
	}
	changes, err := t.enter(t.Pin)
	if err != nil {
		// The pin itself matters more than its context's variables.
		return t.Pin.Enter(readOnlyVariable(t.Pin)), errors.Join(stale, err)
	}
	t.noteRenamedRules(changes)
	if was := pin.Inherited(); was != nil && was.Path != t.Pin.Path {
		changes = merged(leftOf(pin.Load(was.Path), t.Pin), changes)
	}
	return changes, errors.Join(stale, t.Pin.SaveRecord())
}

// variablesAreSet reports whether the shell has had the variables for the pin's context.
func (t *Terminal) variablesAreSet() bool {
	inherited := pin.Inherited()
	return !t.shell.Loading && os.Getenv(kubeconfig.Variable) == t.Pin.Path &&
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
	next := t.nextPin(t.shell.Process())
	t.aim(next, here.entry.Name, here, PinOptions{}, false)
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
	return filesKey(t.Files)
}

func filesKey(files []string) string { return kubeconfig.Hash([]byte(strings.Join(files, "\n"))) }

func (t *Terminal) watchFiles() []shell.Watch {
	return shell.Watching(slices.Concat(t.Files, settings.Paths())...)
}

// reply gives the shell its new state. With again, the shell asks again at the next prompt.
func (t *Terminal) reply(changes pin.Variables, watches []shell.Watch, again bool) error {
	t.takeNotice()
	r := shell.Reply{Variables: merged(changes, nil), Watches: watches}
	r.Context, _ = t.CurrentName() // the prompt shows a fault
	r.Files = t.filesKey()
	if t.Pin != nil {
		r.Variables[pin.Variable], r.Until = new(t.Pin.Brief()), t.Pin.Until
		r.Watches = append(r.Watches, shell.Watching(t.Pin.Path, pin.RecordPath(t.Pin.Path))...)
	}
	r.Watches = append(r.Watches, t.watchUnlocks()...)
	prompt, err := t.Prompt(os.Getenv(FormatVariable))
	if err != nil {
		prompt = Prompt{Text: "?"}
	}
	r.Prompt = prompt.For(t.shell.Shell)
	if !prompt.Until.IsZero() && (r.Until.IsZero() || prompt.Until.Before(r.Until)) {
		r.Until = prompt.Until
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
