// Package access starts a terminal's unlocks, and tells which terminals are on protected clusters.
package access

import (
	"cmp"
	"errors"
	"os"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/process"
	"kcm/internal/terminal"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// CheckUnlock fails if an unlock of this terminal alone could have no effect.
func CheckUnlock(t *terminal.Terminal, name string) error {
	switch caller := t.Shell(); {
	case len(t.Pin.Caller().Terminals) > 0, caller != nil && !caller.Piped():
		return nil
	case caller != nil:
		return hint.With(errors.New("an unpinned terminal cannot be unlocked from a pipeline or $(...)"), "unlock first, outside the pipe")
	}
	err := errors.New("this terminal has no pin, so an unlock cannot be kept to it")
	return hint.With(err, `load "kcm init", or run "kcm exec %s --unlock -- COMMAND"`, text.Word(name))
}

// Unlock opens c's cluster to this terminal and its children, or with global to all of
// this user's programs. An unpinned terminal is pinned to where it is.
func Unlock(t *terminal.Terminal, c merge.Context, asked policy.Unlock, global bool) error {
	u := unlock.Unlock{Unlock: asked, Terminal: unlock.Everyone, Cluster: guard.ClusterKey(c), Context: c.Name}
	if !global {
		if err := CheckUnlock(t, c.Name); err != nil {
			return err
		}
		// The unlock must end with the terminal, so the pin has to know its shell.
		if caller := t.Shell(); caller != nil && !caller.Piped() && (t.Pin == nil || t.Pin.Terminal.Process.PID == 0 && !t.Pin.Frozen) {
			if err := t.PinHere(); err != nil {
				return err
			}
		}
		u.Terminal, u.Process = t.Pin.Terminal.ID, cmp.Or(t.Pin.Terminal.Process, firstOnTerminal())
	}
	_, err := unlock.Grant(u)
	return err
}

// firstOnTerminal returns the process that this one's terminal was opened for, since a pin from
// "kcm env" knows no shell. It is zero in a job that has no terminal, whose unlock ends only on time.
func firstOnTerminal() (first process.ID) {
	own, _ := process.Describe(os.Getpid())
	for info := own; own.Terminal != "" && info.Terminal == own.Terminal; info, _ = process.Describe(info.Parent) {
		first = info.ID
	}
	return first
}

// Opened returns the contexts that an unlock of c opens, with c first.
func Opened(g *guard.Guard, c merge.Context) []string {
	names := []string{c.Name}
	for _, other := range g.Contexts() {
		if other.Name != c.Name && guard.ClusterKey(other) == guard.ClusterKey(c) {
			names = append(names, other.Name)
		}
	}
	return names
}

// A Session is an open terminal, or a command under "kcm exec" or "kcm shell".
type Session struct {
	Process   int
	Context   merge.Context
	Situation policy.Situation
	// Command marks a command, and Here the terminal that asked.
	Command, Here bool
}

// OnProtected returns the sessions on protected clusters, by process.
func OnProtected(t *terminal.Terminal) ([]Session, error) {
	g, err := t.Guard()
	if err != nil || !g.HasRules() {
		return nil, err
	}
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	var all []Session
	add := func(process int, p *pin.Pin, name string) {
		if p != nil {
			name = cmp.Or(p.RenamedTo, p.Context)
		}
		e, found, _ := view.Find(name) // the guard has read the index
		if !found || !g.Protects(e.Context) || p != nil && (!keeper.IsOn(p, t.Files) || p.Expired()) {
			return
		}
		here := t.Shell() != nil && t.Shell().PID == process || p != nil && t.Pin != nil && p.Terminal.ID == t.Pin.Terminal.ID
		all = append(all, Session{process, e.Context, g.Situation(p.Caller(), e.Context), p.Is(pin.Command), here})
	}
	for _, open := range shell.Open() {
		if p := pin.Described(open.Variables[pin.Variable]); p != nil && !p.Is(pin.Command) {
			add(open.PID, p, "")
		} else if p == nil && open.Files == terminal.FilesKey(t.Files) {
			add(open.PID, nil, view.Current())
		}
	}
	for _, p := range keeper.Running() {
		add(p.Owner.Process.PID, p, "")
	}
	return all, nil
}
