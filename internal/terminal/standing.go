package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/unlock"
	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Standing is what a terminal may do in one context at this moment.
type Standing struct {
	// Level is the cluster's, or "" if it is not protected.
	Level settings.Access
	// Unlocked is the end of the unlock that the terminal has, and Limit that of its
	// time limit. Either is zero if there is none.
	Unlocked, Limit time.Time
	// ReadOnly and HideSecrets are the pin's own.
	ReadOnly, HideSecrets bool
	// Pinned is false where clients use the real entry, and so not the gate.
	Pinned bool
}

// Standing returns this terminal's in c.
func (t *Terminal) Standing(c merge.Context) (Standing, error) {
	g, err := t.Guard()
	if err != nil {
		return Standing{}, err
	}
	return t.standingUnder(g, c), nil
}

func (t *Terminal) standingUnder(g *guard.Guard, c merge.Context) Standing {
	if len(t.ahead) > 0 {
		return standingOf(nil, g, c) // clients find the context in a real file first
	}
	return standingOf(t.Pin, g, c)
}

// standingOf takes a nil pin for an unpinned terminal.
func standingOf(p *pin.Pin, g *guard.Guard, c merge.Context) Standing {
	s := Standing{Level: g.Access(c)}
	if s.Level.NeedsUnlock() {
		u, _ := unlock.Find(guard.ClusterKey(c), p.Holders())
		s.Unlocked = u.Until
	}
	if p != nil {
		s.Pinned, s.Limit, s.ReadOnly, s.HideSecrets = true, p.Until, p.ReadOnly, p.HideSecrets
	}
	return s
}

// Access returns [settings.ReadOnly] or [settings.Locked], or "" if all may pass.
func (s Standing) Access() settings.Access {
	var access settings.Access
	if s.Level.NeedsUnlock() && s.Unlocked.IsZero() {
		access = s.Level
	}
	if s.ReadOnly {
		access = access.Stricter(settings.ReadOnly)
	}
	return access
}

// Enforced is [Standing.Access] as a client of this user meets it. Outside a pin, a
// level holds only by refusing "kcm token", which stops reads too.
func (s Standing) Enforced(user *api.AuthInfo) settings.Access {
	switch access := s.Access(); {
	case access == "" || s.Pinned:
		return access
	case source.AsksKcm(user):
		return settings.Locked
	}
	return ""
}

// Label returns a few words for a prompt: "read-only", "locked", "unlocked 14m",
// "protected", or "" for an ordinary context. It claims nothing that is not enforced.
func (s Standing) Label() string {
	switch access := s.Access(); {
	case access == settings.ReadOnly && s.HideSecrets:
		return "read-only, no secrets"
	case access != "" && s.Pinned:
		return string(access)
	case !s.Unlocked.IsZero():
		return "unlocked " + TimeLeft(s.Unlocked)
	case s.Level != "":
		return "protected"
	}
	return ""
}

// nextMinute returns when [TimeLeft] next changes for any of some ends, or zero if all are zero.
func nextMinute(ends ...time.Time) time.Time {
	var first time.Time
	for _, end := range ends {
		if end.IsZero() {
			continue
		}
		// Shells count in whole seconds, and one that asks too early would ask at every prompt.
		wholeMinutes := max(time.Until(end), 0).Truncate(time.Minute)
		if next := end.Add(-wholeMinutes + time.Second - 1).Truncate(time.Second); first.IsZero() || next.Before(first) {
			first = next
		}
	}
	return first
}

// TimeLeft returns the time until end in whole minutes, as in "14m" or "1h05m". It is
// "1m" throughout the last one.
func TimeLeft(end time.Time) string {
	// An end is rounded to the second, and half of one must not show as another minute.
	minutes := int((max(time.Until(end)-time.Second, 1) + time.Minute - 1) / time.Minute)
	if minutes < 60 {
		return fmt.Sprintf("%dm", minutes)
	}
	return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
}

// watchUnlocks makes the prompt follow an unlock or a lock in another terminal.
func (t *Terminal) watchUnlocks() []shell.Watch {
	if all, err := t.Settings(); err != nil || !all.Protected.Any() {
		return nil
	}
	return shell.Watching(unlock.Dir())
}

// CheckUnlock fails if an unlock of this terminal alone could have no effect.
func (t *Terminal) CheckUnlock(name string) error {
	switch {
	case len(t.Pin.Holders()) > 0, t.reaches():
		return nil
	case t.shell != nil:
		return hint.With(errors.New("an unpinned terminal cannot be unlocked from a pipeline or $(...)"), "unlock first, outside the pipe")
	}
	err := errors.New("this terminal has no pin, so an unlock cannot be kept to it")
	return hint.With(err, `load "kcm init", or run "kcm exec %s --unlock -- COMMAND", or add --global`, text.Word(name))
}

// Unlock opens c's cluster to this terminal and its children, or with global to all of
// this user's programs. An unpinned terminal is pinned to where it is.
func (t *Terminal) Unlock(c merge.Context, until time.Time, global bool) error {
	u := unlock.Unlock{Holder: unlock.Everyone, Cluster: guard.ClusterKey(c), Context: c.Name, Until: until}
	if global {
		return unlock.Grant(u)
	}
	if err := t.CheckUnlock(c.Name); err != nil {
		return err
	}
	if len(t.Pin.Holders()) == 0 {
		if err := t.pinHere(); err != nil {
			return err
		}
	}
	u.Holder = t.Pin.Terminal
	return unlock.Grant(u)
}

// pinHere gives the calling shell a pin of its own, on the context that it has.
func (t *Terminal) pinHere() error {
	var changes pin.Variables
	var err error
	if t.Pin == nil {
		changes, err = t.pinInPlace()
	} else {
		changes, err = t.adopt(t.nextPinHere(t.shell.Process()))
	}
	if err != nil {
		return err
	}
	return t.reply(changes, t.watchFiles(), false)
}

// Unlock opens the cluster of to for the command, until it is ended or this process exits.
func (p *Private) Unlock(to Destination) (unlock.Unlock, error) {
	u := unlock.Unlock{
		Holder: p.Pin.Terminal, Cluster: guard.ClusterKey(to.Context()), Context: to.Context().Name,
		Until: time.Now().Add(unlock.Longest), Process: os.Getpid(),
	}
	return u, unlock.Grant(u)
}

// An Occupant is an open terminal, or a command under "kcm exec" or "kcm shell".
type Occupant struct {
	Process int
	Context merge.Context
	Standing
	// Private marks a command, and Here the terminal that asked.
	Private, Here bool
}

// OnProtected returns the occupants of protected clusters, by process.
func (t *Terminal) OnProtected() ([]Occupant, error) {
	g, err := t.Guard()
	if err != nil || !g.HasRules() {
		return nil, err
	}
	view, err := t.realView()
	if err != nil {
		return nil, err
	}
	var all []Occupant
	add := func(process int, p *pin.Pin, name string) {
		if p != nil {
			name = cmp.Or(p.RenamedTo, p.Context)
		}
		e, found, _ := view.Find(name) // the guard has read the index
		if !found || !g.Protects(e.Context) || p != nil && (!p.IsOn(t.Files) || p.Expired()) {
			return
		}
		o := Occupant{Process: process, Context: e.Context, Standing: standingOf(p, g, e.Context), Private: p != nil && p.Private}
		o.Here = t.shell != nil && t.shell.PID == process || p != nil && t.Pin != nil && p.Terminal == t.Pin.Terminal
		all = append(all, o)
	}
	for _, open := range shell.Open() {
		if p := pin.Described(open.Variables[pin.Variable]); p != nil && !p.Private {
			add(open.PID, p, "")
		} else if p == nil && open.Files == filesKey(t.Files) {
			add(open.PID, nil, view.Current())
		}
	}
	for _, p := range pin.Running() {
		add(p.Owner, p, "")
	}
	return all, nil
}
