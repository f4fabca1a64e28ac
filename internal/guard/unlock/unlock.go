// Package unlock stores who may pass the guard of which cluster, and until when.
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

	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

const (
	// Everyone is the holder of a global unlock.
	Everyone = "everyone"
	// Longest is the most that an unlock can last.
	Longest = 24 * time.Hour
)

// An Unlock opens one cluster to one holder.
type Unlock struct {
	// Holder is a terminal's ID, or [Everyone].
	Holder string `json:"holder"`
	// Cluster is the cluster's key, and Context the name that the user gave for it.
	Cluster string    `json:"cluster"`
	Context string    `json:"context"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	// Process, unless it is zero, ends the unlock early by exiting.
	Process int `json:"process,omitempty"`
}

var format = stored.Format[Unlock]{Version: 1}

// Dir returns the folder of the unlocks.
func Dir() string { return filepath.Join(xdg.State(), "unlocks") }

func path(holder, cluster string) string {
	return filepath.Join(Dir(), kubeconfig.Hash([]byte(holder+"\n"+cluster))+".json")
}

// Grant starts u, in place of any unlock that its holder has for that cluster.
func Grant(u Unlock) error {
	xdg.DropOlder(Dir(), Longest)
	u.Since = time.Now()
	return format.SaveUnflushed(path(u.Holder, u.Cluster), u)
}

// End ends u now.
func (u Unlock) End() error {
	err := disk.Remove(path(u.Holder, u.Cluster))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (u Unlock) inForce() bool {
	now := time.Now()
	// A clock that was set back must not stretch an unlock.
	clockSetBack := now.Before(u.Since.Add(-time.Minute))
	return now.Before(u.Until) && !clockSetBack && (u.Process == 0 || process.Alive(u.Process))
}

// Find returns the longest unlock of a cluster that is global or belongs to one of
// the holders, and whether there is one.
func Find(cluster string, holders []string) (Unlock, bool) {
	var longest Unlock
	for _, holder := range slices.Concat(holders, []string{Everyone}) {
		u, err := format.Read(path(holder, cluster))
		if err == nil && u.inForce() && u.Until.After(longest.Until) {
			longest = u
		}
	}
	return longest, !longest.Until.IsZero()
}

// All returns every unlock in force, the first to end first.
func All() ([]Unlock, error) {
	entries, err := os.ReadDir(Dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Unlock
	for _, entry := range entries {
		u, err := format.Read(filepath.Join(Dir(), entry.Name()))
		if err == nil && u.inForce() {
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b Unlock) int { return a.Until.Compare(b.Until) })
	return all, nil
}
