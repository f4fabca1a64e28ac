// Package pin describes the kubeconfig that a terminal or a command has of its own.
//
// A pin is one whole kubeconfig, which KUBECONFIG names alone, and a record beside it.
// This package reads the record. Package keeper writes both, and keeps them in step
// with the real files. A pin fails closed: it leads to the cluster that was chosen, or to none.
//
// A cached token is served through this package, so it imports nothing that is slow to start.
package pin

import (
	"maps"
	"slices"
	"strings"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
)

// NoContext is the current context of a pin that has none. With an empty one,
// clients would fall back to localhost or to the cluster that they run in.
const NoContext = "kcm:no-context"

// A Pin is one terminal's choice, as of one switch.
type Pin struct {
	// Path is the kubeconfig's.
	Path         string              `json:"path"`
	Owner        Owner               `json:"owner"`
	Scope        Scope               `json:"scope"`
	Restrictions policy.Restrictions `json:"restrictions,omitzero"`

	// Terminal stays the same across a terminal's switches, and in its scripts.
	Terminal Terminal `json:"terminal,omitzero"`
	// Outer are the IDs of the terminals in which "kcm exec" or "kcm shell" made this one.
	Outer []string `json:"outer,omitempty"`
	// Files are the real kubeconfigs, and SettingsFiles the terminal's settings.
	Files         []string `json:"files,omitempty"`
	SettingsFiles []string `json:"settingsFiles,omitempty"`

	Target
	Steps Steps `json:"steps,omitzero"`
	// Fixed says that no tool can move the pin to another context, since others rely on this one.
	Fixed bool `json:"fixed,omitempty"`
	// Lost is the target that the pin left because the real files no longer had it.
	Lost Target `json:"lost,omitzero"`
	// RenamedTo is the new name that another terminal has given the context.
	RenamedTo string `json:"renamedTo,omitempty"`

	// Before holds the earlier value of each variable that the pin has changed.
	Before Variables `json:"before,omitempty"`
	// Notice is for the terminal's next prompt.
	Notice string `json:"notice,omitempty"`
	// Problem says why an edit is still waiting in the kubeconfig.
	Problem string `json:"problem,omitempty"`

	Written Written `json:"written,omitzero"`
	// Contents are the last few that kcm wrote, the latest last.
	Contents []Content `json:"contents,omitempty"`

	// Frozen is set while an earlier kcm is running the command, and alone may write the pin.
	Frozen bool `json:"-"`
}

// An OwnerKind says who uses a pin. It is empty if the pin has no record.
type OwnerKind string

// The kinds of owner.
const (
	// Shell is a terminal or a script that has loaded "kcm init".
	Shell OwnerKind = "shell"
	// Folder is a shell that has taken a pin of "kcm env", as from direnv.
	Folder OwnerKind = "folder"
	// Command is "kcm exec" or "kcm shell". No switch leaves such a pin.
	Command OwnerKind = "command"
	// Nobody has a pin of "kcm env", until a shell takes it.
	Nobody OwnerKind = "nobody"
	// Stable is nobody, for good: any number of programs share the stable file.
	Stable OwnerKind = "stable"
)

// An Owner is who uses a pin.
type Owner struct {
	Kind OwnerKind `json:"kind"`
	// Process is the shell, or the kcm that runs the command.
	Process process.ID `json:"process,omitzero"`
}

// A Terminal is what an unlock belongs to.
type Terminal struct {
	ID string `json:"id"`
	// Process ends the terminal by exiting. It is zero if that is not known.
	Process process.ID `json:"process,omitzero"`
}

// A ScopeKind says which entries a pin holds.
type ScopeKind string

// The kinds of scope.
const (
	All ScopeKind = "all"
	// Listed is the pin's own context, and what the scope lists.
	Listed ScopeKind = "listed"
	// Trimmed is Listed for a pin that had All until its terminal left it.
	Trimmed ScopeKind = "trimmed"
)

// A Scope is the entries that a pin holds.
type Scope struct {
	Kind ScopeKind `json:"kind"`
	// These were named by --with, or added by a tool.
	Contexts []string `json:"contexts,omitempty"`
	Clusters []string `json:"clusters,omitempty"`
	Users    []string `json:"users,omitempty"`
	// Local are contexts that a tool has added to a pin which is never carried.
	Local []string `json:"local,omitempty"`
}

// IsWhole reports whether the scope is every entry.
func (s Scope) IsWhole() bool { return s.Kind != Listed && s.Kind != Trimmed }

// A Target is where a pin points. Without a context, it points nowhere.
type Target struct {
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
	User      string `json:"user,omitempty"`
	// The rest tells whether those names still mean the same cluster.
	Server      string `json:"server,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Synced      bool   `json:"synced,omitempty"`
}

// Leads reports whether other is the cluster that t was chosen for, at the same address.
func (t Target) Leads(other Target) bool {
	// Adoption changes how a fingerprint is made.
	return t.Server == other.Server && (t.Fingerprint == other.Fingerprint || t.Synced != other.Synced)
}

// Written describes the kubeconfig as kcm left it. Sum is a hash of its bytes.
type Written struct {
	Sum  string    `json:"sum,omitempty"`
	Size int64     `json:"size,omitempty"`
	Time time.Time `json:"time"`
}

// A Content is one state in which kcm wrote the kubeconfig. A tool that saves the file
// brings its ID back, and so tells what it started from.
type Content struct {
	ID string `json:"id"`
	// Sum is a hash of the entries. File, within the folder of pins, holds them, unless Entries does.
	Sum     string `json:"sum"`
	File    string `json:"file,omitempty"`
	Entries string `json:"entries,omitempty"`
	// Context was the current one, and Namespaces stood in place of those in the entries.
	Context    string            `json:"context,omitempty"`
	Namespaces map[string]string `json:"namespaces,omitempty"`
	// IDOnce says that the ID stood only at the start.
	IDOnce bool `json:"idOnce,omitempty"`
}

// Copy returns an unwritten pin that is like p.
func (p *Pin) Copy() *Pin {
	next := *p
	next.Steps.Namespaces, next.Before = maps.Clone(p.Steps.Namespaces), maps.Clone(p.Before)
	next.Path, next.Notice, next.Problem, next.Written, next.Contents, next.Frozen = "", "", "", Written{}, nil, false
	if next.Scope.Local = nil; next.Scope.Kind == Trimmed {
		next.Scope = Scope{Kind: All}
	}
	return &next
}

// Is reports whether p's owner is of one of some kinds. A nil pin has no owner.
func (p *Pin) Is(kinds ...OwnerKind) bool { return p != nil && slices.Contains(kinds, p.Owner.Kind) }

// Holds reports whether the pin is meant to hold a context.
func (p *Pin) Holds(context string) bool {
	return p.Scope.IsWhole() || context != "" && context == p.Context || slices.Contains(p.Scope.Contexts, context)
}

// NamespaceIn returns the namespace that the terminal last used in a context, or else usual.
func (p *Pin) NamespaceIn(context, usual string) string {
	if context == p.Context {
		return p.Namespace
	}
	if step, ok := p.Steps.Namespaces[context]; ok {
		return step.To
	}
	return usual
}

// Caller returns the pin's programs as the guard sees them. A nil pin stands for the real files.
func (p *Pin) Caller() policy.Caller {
	switch {
	case p == nil:
		return policy.Caller{Via: policy.RealFile}
	case p.Is(Stable):
		return policy.Caller{Via: policy.StableFile, Restrictions: p.Restrictions}
	case p.Terminal.ID == "":
		return policy.Caller{Via: policy.Pin, Restrictions: p.Restrictions}
	}
	return policy.Caller{Via: policy.Pin, Restrictions: p.Restrictions, Terminals: append([]string{p.Terminal.ID}, p.Outer...)}
}

// Expired reports whether the time limit is up.
func (p *Pin) Expired() bool {
	return !p.Restrictions.Until.IsZero() && !time.Now().Before(p.Restrictions.Until)
}

// Note adds a line for the terminal's next prompt.
func (p *Pin) Note(line string) {
	if p.Notice != "" {
		p.Notice += "\n"
	}
	p.Notice += line
}

// Namespaces returns those that the terminal has chosen, by context.
func (p *Pin) Namespaces() map[string]string {
	namespaces := map[string]string{}
	for context, step := range p.Steps.Namespaces {
		namespaces[context] = step.To
	}
	if p.Context != "" {
		namespaces[p.Context] = p.Namespace
	}
	return namespaces
}

// TakeNotice returns the lines of the notice, and clears it.
func (p *Pin) TakeNotice() []string {
	lines := strings.FieldsFunc(p.Notice, func(r rune) bool { return r == '\n' })
	p.Notice = ""
	return lines
}
