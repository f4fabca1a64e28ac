// Package trail remembers switches, for "-" and for the order of the picker.
package trail

import (
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
)

const maxRecent = 20

// A Trail belongs to one list of kubeconfig files.
type Trail struct {
	// Steps are those made in the files. A pinned terminal has its own.
	Steps pin.Steps `json:"steps"`
	// Recent holds contexts from every terminal, the latest first.
	Recent []string `json:"recent"`

	path string
}

var format = stored.Format[Trail]{Version: 1}

// Load returns an empty trail if there is none that can be read.
func Load(paths []string) *Trail {
	path := filepath.Join(xdg.State(), "recent", kubeconfig.Hash([]byte(strings.Join(paths, "\n")))+".json")
	t, _ := format.Read(path)
	t.path = path
	return &t
}

// Visit puts a context first among the recent ones.
func (t *Trail) Visit(name string) {
	if name != "" {
		t.Recent = slices.Insert(slices.DeleteFunc(t.Recent, func(other string) bool { return other == name }), 0, name)
		t.Recent = t.Recent[:min(len(t.Recent), maxRecent)]
	}
}

// Save writes the trail. If it cannot, it removes the old one, which would send
// "-" to the wrong place.
func (t *Trail) Save() {
	data, err := format.Encode(*t)
	if err != nil || xdg.SaveQuickly(t.path, data) != nil {
		_ = disk.Remove(t.path)
	}
}
