// Package pin gives a terminal a context of its own.
//
// A pin is an overlay, a small kubeconfig that goes first in KUBECONFIG, and a
// record beside it. The overlay holds the current context and a copy of that one
// context, and no credential. An overlay that holds any other entry is never
// deleted or replaced until that entry is in the real files.
package pin

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/terminal/trail"
	"kcm/internal/text/hint"
)

const version = 1

// Variable holds a copy of the record, from which a deleted pin is made again.
const Variable = "KCM_PIN"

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

// sameCluster allows for adoption, which changes how a fingerprint is made.
func (t Target) sameCluster(other Target) bool {
	return t.Fingerprint == other.Fingerprint || t.Synced != other.Synced && t.Server == other.Server
}

// A Pin is one terminal's choice, as of one switch.
type Pin struct {
	Version int `json:"version"`
	// Path is the overlay's.
	Path string `json:"path"`
	// Owner is the process ID of the shell.
	Owner int `json:"owner"`
	// Files are the real kubeconfigs. Implicit says that KUBECONFIG was unset.
	Files    []string `json:"files,omitempty"`
	Implicit bool     `json:"implicit,omitempty"`

	Target
	// Until is when the terminal drops a protected context, or zero.
	Until time.Time   `json:"until,omitzero"`
	Steps trail.Steps `json:"steps,omitzero"`
	// Notice is for the terminal's next prompt.
	Notice string `json:"notice,omitempty"`
}

func dir() string { return filepath.Join(xdg.State(), "pins") }

// IsOverlay goes by the path alone, so that it knows a deleted overlay too, and
// one that was made under another XDG_STATE_HOME.
func IsOverlay(path string) bool {
	return strings.HasSuffix(filepath.ToSlash(filepath.Dir(path)), "/kcm/pins") && filepath.Ext(path) == ".yaml"
}

func recordPath(overlay string) string { return strings.TrimSuffix(overlay, ".yaml") + ".json" }

// Create writes p under a new path. view is that of its files.
func (p *Pin) Create(view index.View) error {
	p.Version, p.Path = version, filepath.Join(dir(), fmt.Sprintf("%d-%s.yaml", p.Owner, strings.ToLower(rand.Text()[:10])))
	if strings.ContainsRune(p.Path, os.PathListSeparator) {
		return hint.With(fmt.Errorf("KUBECONFIG cannot name a file in %s", dir()), "set XDG_STATE_HOME to a path without %q", os.PathListSeparator)
	}
	if err := p.write(view, nil); err != nil {
		return hint.With(fmt.Errorf("cannot pin this terminal: %w", err), "free some space, or set XDG_STATE_HOME to a folder that kcm can write")
	}
	return nil
}

// Load returns the pin of an overlay. If nothing is known of it, its Version is 0
// and it points nowhere.
func Load(overlay string) *Pin {
	saved, _ := os.ReadFile(recordPath(overlay))
	for _, data := range [][]byte{saved, []byte(os.Getenv(Variable))} {
		var p Pin
		if json.Unmarshal(data, &p) == nil && p.Version == version && filepath.Base(p.Path) == filepath.Base(overlay) {
			p.Path = overlay
			return &p
		}
	}
	return &Pin{Path: overlay}
}

// SaveRecord writes what the overlay does not hold.
func (p *Pin) SaveRecord() error {
	p.Version = version
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	// A crash that loses the record takes the terminal with it.
	return xdg.SaveCache(recordPath(p.Path), data)
}

// Brief returns the value of [Variable].
func (p *Pin) Brief() string {
	brief := *p
	brief.Files, brief.Steps, brief.Notice = nil, trail.Steps{}, ""
	data, _ := json.Marshal(brief) // no field can fail
	return string(data)
}

// Drop points p nowhere, and notes why.
func (p *Pin) Drop(why string) {
	p.Steps.Note(trail.Step{From: p.Context}, trail.Step{})
	p.Notice = why + ", so this terminal has no context now"
	p.Target, p.Until = Target{}, time.Time{}
}
