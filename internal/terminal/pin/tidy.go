package pin

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/merge"
)

const (
	// budget is how many bytes of whole pins are kept for jobs, besides those of open terminals.
	budget = 12 << 20
	// maxWhole bounds their number too, since each switch looks at them.
	maxWhole = 32
	// heldPerShell is how many of an open shell's latest pins it may come back to.
	heldPerShell = 2
	// A pin goes keepFor after its shell has ended, if no process has it in its
	// environment. Where that cannot be told, it goes after keepIfUnsure.
	keepFor      = 24 * time.Hour
	keepIfUnsure = 14 * 24 * time.Hour
)

func pinsIn(folder string) []string {
	files, _ := os.ReadDir(folder)
	var paths []string
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".yaml" {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return paths
}

// ownerOf reads the record only if the name does not tell.
func ownerOf(path string) int {
	prefix, _, _ := strings.Cut(filepath.Base(path), "-")
	if owner, _ := strconv.Atoi(prefix); owner != 0 {
		return owner
	}
	return Load(path).Owner
}

// shrinkToBudget shrinks the oldest whole pins that their terminals have left. Each is about size bytes.
func shrinkToBudget(size int) {
	links, _ := os.ReadDir(wholeFolder(Folder()))
	spare := min(budget/(size+1), maxWhole)
	if len(links) <= spare {
		return
	}
	id := func(link os.DirEntry) string {
		_, id, _ := strings.Cut(link.Name(), "-")
		return id
	}
	slices.SortFunc(links, func(a, b os.DirEntry) int { return cmp.Compare(id(b), id(a)) })
	held := map[int]int{}
	for i, link := range links {
		path := filepath.Join(Folder(), link.Name()+".yaml")
		if owner := ownerOf(path); i == 0 || held[owner] < heldPerShell && process.Alive(owner) {
			held[owner]++
		} else if spare--; spare < 0 {
			shrink(path)
		}
	}
}

// shrink cuts a pin down to its own context, for any job that still uses it. If it
// fails, the pin stays whole.
func shrink(path string) {
	brief, stop := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer stop()
	lock, err := kubelock.Take(brief, path)
	if err != nil {
		return
	}
	defer lock.Release()
	p := Load(path)
	if _, err := os.Stat(path); err != nil {
		_ = p.remove()
	} else if all := p.lastWritten(); all.sum != "" && !Touched(path) {
		p.Shrunk = true
		_ = p.write(p.part(all), nil)
	}
}

// Sweep carries what tools have left in the other pins on files, and deletes the
// pins that nothing can need any more.
func (k *Keeper) Sweep(ctx context.Context, files []string) error {
	var (
		failures []error
		unowned  []string
	)
	alive := map[int]bool{}
	paths := pinsIn(Folder())
	for _, path := range paths {
		owner := ownerOf(path)
		if _, known := alive[owner]; !known {
			alive[owner] = process.Alive(owner)
		}
		if !Touched(path) {
			if !alive[owner] {
				unowned = append(unowned, path)
			}
			continue
		}
		// A running "kcm exec" looks after its own pin.
		if p := loadFor(path, files); p != nil && (!p.Private || !alive[owner]) {
			failures = append(failures, k.Refresh(ctx, p))
		}
	}
	deleteUnused(unowned)
	if len(paths) == 0 {
		xdg.DropOlder(cacheFolder(), keepFor)
	}
	xdg.DropOlder(cacheFolder(), keepIfUnsure)
	return errors.Join(failures...)
}

// SweepRecent is the part of [Keeper.Sweep] that a switch can afford: it carries what
// tools have left in the pins that are still whole.
func (k *Keeper) SweepRecent(ctx context.Context, files []string) error {
	var failures []error
	links, _ := os.ReadDir(wholeFolder(Folder()))
	for _, link := range links {
		path := filepath.Join(Folder(), link.Name()+".yaml")
		if !Touched(path) {
			continue
		}
		if p := loadFor(path, files); p != nil {
			failures = append(failures, k.Refresh(ctx, p))
		}
	}
	return errors.Join(failures...)
}

// loadFor returns the pin at path if it is on any of files, or else nil.
func loadFor(path string, files []string) *Pin {
	p := Load(path)
	if len(p.Files) == 0 {
		p.Files = files
	}
	if !p.IsOn(files) {
		return nil
	}
	return p
}

// deleteUnused deletes those untouched pins of ended shells that no job can need.
func deleteUnused(paths []string) {
	var (
		inUse   map[string]bool
		canTell bool
	)
	for _, path := range paths {
		info, err := os.Stat(RecordPath(path))
		if err != nil || time.Since(info.ModTime()) < keepFor {
			continue
		}
		if inUse == nil {
			inUse, canTell = process.PathsInVariable(kubeconfig.Variable)
		}
		// Without its first file, the list of a version 1 pin would lead to the real file's context.
		p := Load(path)
		sure := canTell && p.IsWritten() && p.Owner != 0
		if !inUse[path] && (sure || time.Since(info.ModTime()) > keepIfUnsure) {
			_ = p.remove() // the next sweep tries again
		}
	}
}

// Changed tells the other pins on files what has happened to their contexts. A pin
// whose context is gone drops it at once; all else waits for its terminal's prompt.
func (k *Keeper) Changed(ctx context.Context, files []string, changes []merge.Change) error {
	renamed, removed := map[string]string{}, map[string]bool{}
	for _, c := range changes {
		if c.Was != "" {
			renamed[c.Was] = c.Context
		}
		if c.Action == merge.Removed {
			removed[c.Context] = true
		}
	}
	if len(renamed)+len(removed) == 0 {
		return nil
	}
	var failures []error
	for _, path := range pinsIn(Folder()) {
		p := loadFor(path, files)
		if p == nil || p.Context == "" {
			continue
		}
		name := cmp.Or(p.RenamedTo, p.Context)
		if to, ok := renamed[name]; ok {
			p.RenamedTo = to
			failures = append(failures, p.SaveRecord())
		} else if removed[name] {
			failures = append(failures, k.Refresh(ctx, p))
		}
	}
	return errors.Join(failures...)
}

// Purge leaves no credential in a pin on files, or in a cached text, that those
// files no longer hold.
func (k *Keeper) Purge(ctx context.Context, files []string) error {
	failures := []error{disk.RemoveAll(cacheFolder())}
	for _, path := range pinsIn(Folder()) {
		if p := loadFor(path, files); p != nil {
			failures = append(failures, k.Refresh(ctx, p))
		}
	}
	return errors.Join(failures...)
}
