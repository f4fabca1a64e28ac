// Package unlock stores which terminal may pass the guard of which cluster, and until when.
//
// Each unlock is a file of its own, so none needs a lock. One that cannot be read
// counts as ended.
package unlock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

const (
	// Everyone stands for the terminal of a global unlock.
	Everyone = "everyone"
	// Longest is the most that an unlock can last.
	Longest = 24 * time.Hour
)

// An Unlock opens one cluster to one terminal.
type Unlock struct {
	policy.Unlock
	// Terminal is a terminal's ID, or [Everyone].
	Terminal string `json:"terminal"`
	// Cluster is the cluster's key, and Context the name that the user gave for it.
	Cluster string    `json:"cluster"`
	Context string    `json:"context"`
	Since   time.Time `json:"since"`
	// Process, unless it is zero, ends the unlock early by exiting.
	Process process.ID `json:"process,omitzero"`

	path string
}

var format = stored.Format[Unlock]{Version: 2}

var formatOne = stored.Format[struct {
	Holder, Cluster, Context string
	Since, Until             time.Time
	Process                  int
}]{Version: 1}

func read(path string) (Unlock, bool) {
	u, err := format.Read(path)
	if err != nil {
		old, err := formatOne.Read(path)
		if err != nil {
			return Unlock{}, false
		}
		u = Unlock{Terminal: old.Holder, Cluster: old.Cluster, Context: old.Context, Since: old.Since, Process: process.ID{PID: old.Process}}
		u.Until = old.Until
	}
	u.path = path
	return u, true
}

// Dir returns the folder of the unlocks.
func Dir() string { return filepath.Join(xdg.State(), "unlocks") }

// Grant starts u. It replaces the terminal's unlock of that namespace, or of the whole cluster.
func Grant(u Unlock) (Unlock, error) {
	xdg.DropOlder(Dir(), Longest)
	for _, other := range Reaching([]string{u.Terminal}) {
		if other.Terminal == u.Terminal && other.Cluster == u.Cluster && (other.Namespace == "" || u.Namespace == "") {
			if err := other.End(); err != nil {
				return u, err
			}
		}
	}
	u.Since, u.path = time.Now(), filepath.Join(Dir(), stamp.Digest(u.Terminal, u.Cluster, u.Namespace)[:32]+".json")
	return u, format.SaveUnflushed(u.path, u)
}

// End ends u now.
func (u Unlock) End() error {
	if err := disk.Remove(u.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (u Unlock) inForce() bool {
	now := time.Now()
	// A clock that was set back must not stretch an unlock.
	clockSetBack := now.Before(u.Since.Add(-time.Minute))
	return now.Before(u.Until) && !clockSetBack && (u.Process.PID == 0 || !u.Process.Gone())
}

// Reaches reports whether u is global, or belongs to one of some terminals.
func (u Unlock) Reaches(terminals []string) bool {
	return u.Terminal == Everyone || slices.Contains(terminals, u.Terminal)
}

// All returns every unlock in force, the first to end first.
func All() ([]Unlock, error) {
	entries, err := os.ReadDir(Dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Unlock
	for _, entry := range entries {
		if u, ok := read(filepath.Join(Dir(), entry.Name())); ok && filepath.Ext(u.path) == ".json" && u.inForce() {
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b Unlock) int { return a.Until.Compare(b.Until) })
	return all, nil
}

// Reaching returns the unlocks in force that reach some terminals.
func Reaching(terminals []string) []Unlock {
	all, _ := All() // a folder that cannot be read opens nothing
	return slices.DeleteFunc(all, func(u Unlock) bool { return !u.Reaches(terminals) })
}

// Of returns the unlocks of one cluster that reach some terminals.
func Of(cluster string, terminals []string) []policy.Unlock {
	var found []policy.Unlock
	for _, u := range Reaching(terminals) {
		if u.Cluster == cluster {
			found = append(found, u.Unlock)
		}
	}
	return found
}
