package keeper

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
)

const (
	// budget is how many bytes of whole pins are kept for jobs, besides those of open terminals.
	budget = 12 << 20
	// maxWhole bounds their number too.
	maxWhole = 32
	// heldPerShell is how many of an open shell's latest pins it may come back to.
	heldPerShell = 2
	// A pin goes keepFor after it was last written, if its owner has ended and no process has
	// it in its environment. Where that cannot be told, it goes after keepIfUnsure.
	keepFor      = 24 * time.Hour
	keepIfUnsure = 14 * 24 * time.Hour
)

// wholePins returns the names of those in dir that hold every entry.
func wholePins(dir string) (names []string) {
	links, _ := os.ReadDir(filepath.Join(dir, wholeDir))
	for _, link := range links {
		name, _, _ := strings.Cut(link.Name(), ".")
		names = append(names, name)
	}
	return slices.Compact(names)
}

// trimToBudget cuts the oldest whole pins down to their own context, for any job that
// still uses one. own is the newest, and each is about size bytes.
func (k *Keeper) trimToBudget(own *pin.Pin, size int) {
	dir := filepath.Dir(own.Path)
	names := wholePins(dir)
	spare := min(budget/(size+1), maxWhole)
	if len(names) <= spare {
		return
	}
	slices.SortFunc(names, newestFirst)
	held := map[int]int{}
	for _, name := range names {
		path := filepath.Join(dir, name+".yaml")
		if number := numberIn(path); path == own.Path || held[number] < heldPerShell && process.Alive(number) {
			held[number]++
		} else if spare--; spare < 0 {
			k.trim(pin.Load(path), own)
		}
	}
}

// trim leaves a pin whole if it fails.
func (k *Keeper) trim(p, own *pin.Pin) {
	sameShell := p.Owner.Process == own.Owner.Process && !p.Is(pin.Command)
	if p.Is(pin.Stable) || p.Edited() || !sameShell && !p.Owner.Process.Gone() {
		return
	}
	brief, stop := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer stop()
	_ = k.locked(brief, p, func() error {
		all := latestText(p)
		if all.sum == "" || !p.Exists() || p.Edited() {
			return nil
		}
		p.Scope.Kind = pin.Trimmed
		if err := write(p, textOf(all.only(listed(p))), nil); err != nil {
			return err
		}
		forgetEarlierContents(p) // the record may go on naming them, since a missing text counts as unknown
		return nil
	})
}

// claimHour reports whether the hourly work on dir is due, and then notes that the caller does it.
func claimHour(dir string) bool {
	marker := filepath.Join(dir, "swept")
	info, err := os.Stat(marker)
	return (err != nil || time.Since(info.ModTime()).Abs() >= time.Hour) && xdg.SaveCache(marker, nil) == nil
}

// deleteUnused deletes the pins and the tombstones in dir that no job can need.
func deleteUnused(dir string) {
	inUse := sync.OnceValues(func() (map[string]bool, bool) { return process.PathsInVariable(pin.KubeconfigVariable) })
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		info, err := file.Info()
		if !pin.IsPin(path) || err != nil || time.Since(info.ModTime()) < keepFor {
			continue
		}
		if record, err := os.Stat(pin.RecordPath(path)); err == nil && record.ModTime().After(info.ModTime()) {
			info = record
		}
		p := pin.Load(path)
		if data, _ := kubeconfig.Read(path); p.Is(pin.Stable) || !p.Owner.Process.Gone() || p.Edited() && !isTombstone(data) && p.Owner.Kind != "" {
			continue
		}
		// Without its first file, the list of a version 1 pin would lead to the real file's context.
		paths, canTell := inUse()
		sure := canTell && (p.Owner.Kind == "" || len(p.Contents) > 0 && !p.Is(pin.Nobody))
		if age := time.Since(info.ModTime()); !paths[path] && (sure && age > keepFor || age > keepIfUnsure) {
			_ = remove(p) // the next sweep tries again
		}
	}
	links, _ := os.ReadDir(filepath.Join(dir, wholeDir))
	for _, link := range links {
		name, _, _ := strings.Cut(link.Name(), ".")
		info, err := link.Info()
		if _, missing := os.Lstat(filepath.Join(dir, name+".yaml")); missing != nil && err == nil && time.Since(info.ModTime()) > keepFor {
			_ = disk.Remove(filepath.Join(dir, wholeDir, link.Name()))
		}
	}
	if len(recorded(dir)) == 0 {
		xdg.DropOlder(cacheFolder(), keepFor)
	}
	xdg.DropOlder(cacheFolder(), keepIfUnsure)
}
