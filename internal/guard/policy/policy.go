// Package policy makes the one decision about access: [Decide]. It is pure, and
// nothing else in kcm decides.
//
// A cached token is served through it, so it imports nothing that is slow to start.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A Via is the kind of kubeconfig that a caller's clients read.
type Via string

// The kinds. Only a real file does not lead through the gate.
const (
	RealFile   Via = ""
	Pin        Via = "pin"
	StableFile Via = "stable"
)

// A Caller is the terminal or the program that wants something.
type Caller struct {
	Via          Via          `json:"via,omitempty"`
	Restrictions Restrictions `json:"restrictions,omitzero"`
	// Terminals are those whose unlocks it has: its own, then those around it.
	Terminals []string `json:"terminals,omitempty"`
}

// An Unlock opens a cluster, or one namespace of it, for a while.
type Unlock struct {
	Namespace string    `json:"namespace,omitempty"`
	Until     time.Time `json:"until"`
	Reason    string    `json:"reason,omitempty"`
}

// A Situation is all that a decision depends on, besides the action.
type Situation struct {
	Caller
	Context string
	// Short is what a message calls the context, if not by its name.
	Short string
	Level Level
	// Unlocks are the caller's for this cluster. One that has run out counts only for a
	// command that wrote under it, so leave it out for any other.
	Unlocks []Unlock
	Now     time.Time

	// Agreed says that --yes was given, and RequirePerson that the settings want more.
	Agreed, RequirePerson bool
	// ReadRole says that the credential can be made for a role that may only read.
	ReadRole bool
}

// A Verdict says whether an action goes ahead.
type Verdict string

// The verdicts. What is held goes ahead once a person has said yes.
const (
	Allow  Verdict = "allow"
	Hold   Verdict = "hold"
	Refuse Verdict = "refuse"
)

// A Decision is a verdict, and what follows from it.
type Decision struct {
	Verdict Verdict
	// Reason and Remedy explain a refusal. What is held has a reason too.
	Reason, Remedy string
	// Unlock is the one that allows the action, if it needs one. A credential must end with it.
	Unlock Unlock
	// RunOut says that a request is held only because its command's unlock has run out.
	RunOut bool
	// AsReadRole says that only a credential of the read role is allowed.
	AsReadRole bool
}

// Err returns a refusal as an error, and nil for any other verdict.
func (d Decision) Err() error {
	if d.Verdict != Refuse {
		return nil
	}
	return hint.With(errors.New(d.Reason), "%s", d.Remedy)
}

var allowed = Decision{Verdict: Allow}

func refuse(remedy, format string, args ...any) Decision {
	return Decision{Verdict: Refuse, Reason: fmt.Sprintf(format, args...), Remedy: remedy}
}

func hold(format string, args ...any) Decision {
	return Decision{Verdict: Hold, Reason: fmt.Sprintf(format, args...)}
}

// Decide says whether a caller may do something now.
func Decide(s Situation, a Action) Decision {
	if s.Level != "" && s.Level.Check() != nil {
		s.Level = Locked // it comes from a later kcm
	}
	switch a.Kind {
	case Credential, CloudKeys, Export:
		return s.credential(a)
	case Switch:
		if s.Level == "" || s.Agreed || s.Via != RealFile && !s.mayWriteUnasked() {
			return allowed
		}
		return hold("%q is protected", s.Context)
	case Open, Weaken, Answer, Manage:
		return s.control(a)
	}
	return s.request(a)
}

// name is for a command, which must work whatever is added or renamed meanwhile. title is for the words around it.
func (s Situation) name() string  { return text.Word(s.Context) }
func (s Situation) title() string { return text.Word(cmp.Or(s.Short, s.Context)) }

func (s Situation) request(a Action) Decision {
	r, at := s.Restrictions, Place{s.Context, a.Namespace}
	writes := a.Kind != Read && a.Kind != Discover
	switch {
	case s.Level != "" && !r.Until.IsZero() && !s.Now.Before(r.Until):
		return refuse(fmt.Sprintf(`run "kcm use %s", and start this program again`, s.name()), "the time limit on %s is up", s.title())
	case r.HideSecrets && a.Secrets:
		return refuse("ask the person who opened it", "%s was opened with --hide-secrets, so Secrets are refused", s.title())
	case writes && r.ReadOnly.covers(at):
		return refuse("ask the person who opened it", "%s was opened with --read-only%s, so %q is refused", s.title(), r.ReadOnly.exceptIn(s.Context), a.Text)
	}
	d := allowed
	if s.Level == Locked || writes && s.Level.Guards() {
		d = s.underLevel(a)
	}
	if d.Verdict == Allow && writes && r.Approve.covers(at) {
		d.Verdict, d.Reason = Hold, s.title()+" was opened with --approve"
	}
	return d
}

// underLevel decides a request that the cluster's level does not simply let pass.
func (s Situation) underLevel(a Action) Decision {
	switch u, found := s.longestUnlock(a); {
	case found && s.Now.Before(u.Until):
		return Decision{Verdict: Allow, Unlock: u}
	case s.Level == Approve:
		return hold("a change to %s needs approval", s.title())
	case found:
		// Refusing would leave a helm release or a Terraform run half done.
		d := hold("the unlock of %s has run out", s.title())
		d.RunOut = true
		return d
	}
	remedy := fmt.Sprintf(`run "kcm unlock %s"`, s.name())
	if s.Restrictions.Sandbox {
		remedy = "ask the person who opened it to start it again with --unlock"
	} else if s.Restrictions.Confined {
		remedy = fmt.Sprintf(`ask the person who opened it to run "kcm unlock %s" first`, s.name())
	} else if s.Via == StableFile {
		remedy = fmt.Sprintf(`do it in a terminal, after "kcm unlock %s"`, s.name())
	}
	if i := slices.IndexFunc(s.Unlocks, func(u Unlock) bool { return s.Now.Before(u.Until) }); i >= 0 {
		return refuse(remedy, "%s is %s outside namespace %s, so %q is refused", s.title(), s.Level, s.Unlocks[i].Namespace, a.Text)
	}
	return refuse(remedy, "%s is %s, so %q is refused", s.title(), s.Level, a.Text)
}

func (s Situation) longestUnlock(a Action) (longest Unlock, found bool) {
	for _, u := range s.Unlocks {
		covers := u.Namespace == "" || u.Namespace == a.Namespace || a.Kind == Discover
		if covers && u.Until.After(longest.Until) {
			longest, found = u, true
		}
	}
	return longest, found
}

func (s Situation) mayWriteUnasked() bool {
	namespaces := []string{""}
	for _, u := range s.Unlocks {
		namespaces = append(namespaces, u.Namespace)
	}
	for _, at := range s.Restrictions.Exceptions() {
		namespaces = append(namespaces, at.Namespace)
	}
	return slices.ContainsFunc(namespaces, func(namespace string) bool {
		return s.request(Action{Kind: Write, Namespace: namespace}).Verdict == Allow
	})
}

func (s Situation) credential(a Action) Decision {
	if r := s.Restrictions; r.Any() {
		remedy := `run "kcm use" without ` + r.flag()
		if a.Kind == Export {
			remedy = "add --no-secrets"
		} else if r.Confined {
			remedy = "ask the person who opened it"
		}
		return refuse(remedy, "this terminal was opened with %s, so it is given no real credential", r.flag())
	}
	if !s.Level.Guards() || a.Kind == Export {
		return allowed
	}
	if u, found := s.longestUnlock(Action{}); found && s.Now.Before(u.Until) {
		return Decision{Verdict: Allow, Unlock: u}
	}
	if s.ReadRole && s.Level != Locked {
		return Decision{Verdict: Allow, AsReadRole: true}
	}
	state, what := "is "+string(s.Level), "its real credential"
	if s.Level == Approve {
		state = "needs approval for each change"
	}
	remedy := fmt.Sprintf(`run "kcm unlock %s"`, s.name())
	switch {
	case a.Kind == CloudKeys:
		what, remedy = "its AWS keys", remedy+", or set protected.readRole"
	case s.Via == RealFile && s.Level == Locked:
		remedy += ` in a terminal that has loaded "kcm init"`
	case s.Via == RealFile:
		remedy = fmt.Sprintf(`to read it, run "kcm shell %s", or give this program the path from "kcm env --stable"`, s.name())
	}
	return refuse(remedy, "context %q %s, and %s would allow anything", s.Context, state, what)
}

// control decides what a caller may do to the guard itself.
func (s Situation) control(a Action) Decision {
	switch r := s.Restrictions; {
	case r.Confined:
		remedy := fmt.Sprintf(`this runs under "kcm shell" or "kcm exec" with %s; ask the person who started that`, r.flag())
		return refuse(remedy, "%s is not available here", a.Text)
	case a.Kind == Answer && r.Any():
		return refuse("run it in another terminal", "%s is not available in a terminal that was opened with %s", a.Text, r.flag())
	// An unlock can still let such a terminal read a locked cluster.
	case a.Kind == Open && r.ReadOnly.On && s.Level != Locked:
		return refuse(fmt.Sprintf(`run "kcm use %s" without that flag`, s.name()), "this terminal was made read-only with --read-only, which no unlock lifts")
	case a.Kind == Open && !s.Agreed, (a.Kind == Open || a.Kind == Weaken) && s.RequirePerson:
		return hold("%s needs a yes", a.Text)
	}
	return allowed
}

// Access sums up what the caller's clients can do, as the level that they meet. It is
// "" if all passes. usesKcmToken says that the real entry gets its credential from kcm,
// which is all that a level can stop outside a pin.
func (s Situation) Access(usesKcmToken bool) Level {
	if s.Via == RealFile {
		switch d := Decide(s, Action{Kind: Credential}); {
		case usesKcmToken && d.Verdict == Refuse:
			return Locked
		case usesKcmToken && d.AsReadRole:
			return ReadOnly
		}
		return ""
	}
	if Decide(s, Action{Kind: Read}).Verdict != Allow {
		return Locked
	}
	return map[Verdict]Level{Hold: Approve, Refuse: ReadOnly}[Decide(s, Action{Kind: Write}).Verdict]
}
