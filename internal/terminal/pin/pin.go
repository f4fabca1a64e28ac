// Package pin gives a terminal or a command a context of its own.
//
// A pin is one whole kubeconfig, which KUBECONFIG names alone, and a record beside
// it. Other tools write to that kubeconfig, so kcm keeps what it wrote there and
// carries the difference to the real files. A pin that holds a change is never
// replaced or deleted until the change has been carried.
//
// A pin fails closed: it leads to the cluster that was chosen, or to none.
package pin

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/trail"
)

// NoContext is the current context of a pin that has none. With an empty one,
// clients would fall back to localhost or to the cluster that they run in.
const NoContext = "kcm:no-context"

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

// At returns the target for a context, in the given namespace.
func At(e index.Entry, namespace string) Target {
	return Target{e.Name, namespace, e.Cluster, e.User, e.Server, e.Fingerprint, e.ID != ""}
}

// Leads reports whether e is the cluster that t was chosen for, at the same address.
func (t Target) Leads(e index.Entry) bool {
	// Adoption changes how a fingerprint is made.
	adopted := t.Synced != (e.ID != "")
	return t.Server == e.Server && (t.Fingerprint == e.Fingerprint || adopted)
}

// A Pin is one terminal's choice, as of one switch.
type Pin struct {
	// Path is the kubeconfig's.
	Path string `json:"path"`
	// Owner is the ID of the shell's process, or of "kcm exec". It is 0 for a pin
	// of "kcm env" that no shell has claimed.
	Owner int `json:"owner"`
	// Terminal stays the same across a terminal's switches, and in its children.
	Terminal string `json:"terminal,omitempty"`
	// Outer are the terminals in which "kcm exec" or "kcm shell" made this one.
	Outer []string `json:"outer,omitempty"`
	// Files are the real kubeconfigs, and SettingsFiles the terminal's settings.
	Files         []string `json:"files,omitempty"`
	SettingsFiles []string `json:"settingsFiles,omitempty"`

	Target
	// Until is when the pin drops a protected context, or zero.
	Until time.Time   `json:"until,omitzero"`
	Steps trail.Steps `json:"steps,omitzero"`
	// Deadline is the Until of a context that was dropped. It goes on binding the
	// programs that use the pin.
	Deadline time.Time `json:"deadline,omitzero"`
	// ReadOnly and HideSecrets hold for every context, and no unlock lifts them.
	ReadOnly    bool `json:"readOnly,omitempty"`
	HideSecrets bool `json:"hideSecrets,omitempty"`
	// Lost is the target that the pin dropped because the real files no longer had it.
	Lost Target `json:"lost,omitzero"`
	// RenamedTo is the new name that another terminal has given the context.
	RenamedTo string `json:"renamedTo,omitempty"`

	// Private marks the pin of "kcm exec" or "kcm shell", which no switch can leave.
	Private bool `json:"private,omitempty"`
	// An Isolated pin holds only its context, and those in Added. So does a Shrunk
	// one, which was whole until its terminal had left it.
	Isolated bool     `json:"isolated,omitempty"`
	Shrunk   bool     `json:"shrunk,omitempty"`
	Added    []string `json:"added,omitempty"`

	// Before holds the earlier value of each variable that the pin has changed.
	Before Variables `json:"before,omitempty"`
	// Notice is for the terminal's next prompt.
	Notice string `json:"notice,omitempty"`

	// Written is the checksum of the entries as kcm last wrote them. Entries holds
	// them if the pin has one context; a whole pin's are at [Pin.basePath].
	Written string `json:"written,omitempty"`
	Entries string `json:"entries,omitempty"`

	unknown bool // there is no record
}

var format = stored.Format[Pin]{Version: 2}

// In version 1, a pin was a small file that went first in a list. Implicit said
// that KUBECONFIG had been unset.
var formatOne = stored.Format[struct {
	Pin
	Implicit bool `json:"implicit"`
}]{Version: 1}

// Folder is where pins are made.
func Folder() string { return filepath.Join(xdg.State(), "pins") }

// IsPin goes by the path alone, so that it knows a deleted pin too, and one that
// was made under another XDG_STATE_HOME.
func IsPin(path string) bool {
	return strings.HasSuffix(filepath.ToSlash(filepath.Dir(path)), "/kcm/pins") && filepath.Ext(path) == ".yaml"
}

// NewPath returns an unused path in folder. The name starts with the owner, and
// one owner's names sort by time.
func NewPath(folder string, owner int) string {
	return filepath.Join(folder, fmt.Sprintf("%d-%s.yaml", owner, newID()))
}

// ChildPath returns an unused path for a switch inside a private pin.
// [Keeper.Close] finds it by its name.
func (p *Pin) ChildPath() string { return p.family() + "+" + newID() + ".yaml" }

// family is how the paths of a private pin and of its children start.
func (p *Pin) family() string {
	folder, name := filepath.Split(strings.TrimSuffix(p.Path, ".yaml"))
	first, _, _ := strings.Cut(name, "+")
	return folder + first
}

func newID() string {
	return strconv.FormatInt(time.Now().UnixMicro(), 36) + strings.ToLower(rand.Text()[:4])
}

// RecordPath returns where the record of the pin at path is.
func RecordPath(path string) string { return strings.TrimSuffix(path, ".yaml") + ".json" }

// Load returns the pin at path. A deleted record is taken from [Variable]. With
// neither, the pin points nowhere.
func Load(path string) *Pin {
	saved, _ := os.ReadFile(RecordPath(path))
	for _, data := range [][]byte{saved, []byte(os.Getenv(Variable))} {
		if p := decode(data); p != nil && filepath.Base(p.Path) == filepath.Base(path) {
			p.Path = path
			return p
		}
	}
	return &Pin{Path: path, unknown: true}
}

// decode reads a record of any version, or returns nil.
func decode(data []byte) *Pin {
	if p, err := format.Decode(data); err == nil {
		return &p
	}
	old, err := formatOne.Decode(data)
	if err != nil {
		return nil
	}
	p := &old.Pin
	if old.Implicit {
		p.Before = Variables{kubeconfig.Variable: nil}
	}
	return p
}

// SaveRecord writes what the kubeconfig does not hold.
func (p *Pin) SaveRecord() error {
	// A crash that loses the record takes the terminal with it.
	p.unknown = false
	return format.SaveUnflushed(RecordPath(p.Path), *p)
}

// Copy returns an unwritten pin that is like p.
func (p *Pin) Copy() *Pin {
	next := *p
	next.Steps.Namespaces, next.Before = maps.Clone(p.Steps.Namespaces), maps.Clone(p.Before)
	next.Path, next.Notice, next.Written, next.Entries = "", "", "", ""
	next.Shrunk, next.unknown = false, false
	return &next
}

// Exists reports whether the pin's kubeconfig is there.
func (p *Pin) Exists() bool {
	_, err := os.Stat(p.Path)
	return err == nil
}

// IsWritten is false for a pin of version 1, which works only as part of a list.
func (p *Pin) IsWritten() bool { return p.Written != "" }

// IsUnclaimed reports a pin of "kcm env" that no terminal has taken for its own.
func (p *Pin) IsUnclaimed() bool { return p.Owner == 0 && !p.unknown && !p.Private }

// IsFromEnv reports a pin of "kcm env", claimed or not, or a copy of one on the same context.
func (p *Pin) IsFromEnv() bool { return strings.HasPrefix(filepath.Base(p.Path), "0-") }

// IsOn reports whether any of files is among the pin's real ones.
func (p *Pin) IsOn(files []string) bool {
	return slices.Equal(p.Files, files) || slices.ContainsFunc(p.Files, func(a string) bool {
		return slices.ContainsFunc(files, func(b string) bool { return kubeconfig.Target(a) == kubeconfig.Target(b) })
	})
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

// Holders returns the terminals whose unlocks the pin has. A nil pin has none.
func (p *Pin) Holders() []string {
	if p == nil || p.Terminal == "" {
		return nil
	}
	return append([]string{p.Terminal}, p.Outer...)
}

// Expired reports whether the time limit on the context is up.
func (p *Pin) Expired() bool { return !p.Until.IsZero() && !time.Now().Before(p.Until) }

// drop points p nowhere, and notes why.
func (p *Pin) drop(why string) {
	p.Steps.Note(trail.Step{From: p.Context}, trail.Step{})
	p.note(why + ", so this terminal has no context now")
	if !p.Until.IsZero() {
		p.Deadline = p.Until
	}
	p.Target, p.Lost, p.Until = Target{}, Target{}, time.Time{}
}

func (p *Pin) note(line string) { p.Notice = strings.TrimPrefix(p.Notice+"\n"+line, "\n") }
