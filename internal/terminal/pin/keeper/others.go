package keeper

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/merge"
)

// recorded returns the paths of the pins in dir that have a record, in order.
func recorded(dir string) []string { return recordedAs(dir, "") }

// recordedAs is [recorded] for the names with a prefix.
func recordedAs(dir, prefix string) (paths []string) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	files, _ := folder.Readdirnames(0)
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, ".json"); ok && strings.HasPrefix(name, prefix) {
			paths = append(paths, dir+string(filepath.Separator)+name+".yaml")
		}
	}
	slices.Sort(paths)
	return paths
}

// A Reach says which pins are searched for an edit.
type Reach bool

// The reaches.
const (
	// Every includes the pins that only an old job may still have.
	Every Reach = true
	// Latest is a bounded number, so that a prompt or a switch does not slow down with every pin ever made.
	Latest Reach = false
)

// latestOf keeps the paths of the pins that are whole, stable or among the newest.
func latestOf(paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = nameOf(path)
	}
	slices.SortFunc(names, newestFirst)
	kept := append(wholePins(pin.Dir()), names[:min(len(names), maxWhole)]...)
	return slices.DeleteFunc(paths, func(path string) bool {
		return !slices.Contains(kept, nameOf(path)) && !strings.HasPrefix(nameOf(path), stableName)
	})
}

// newestFirst orders the names of pins.
func newestFirst(a, b string) int {
	return cmp.Compare(b[strings.IndexByte(b, '-')+1:], a[strings.IndexByte(a, '-')+1:])
}

// numberIn returns the process number that a pin's name starts with, or 0.
func numberIn(path string) int {
	prefix, _, _ := strings.Cut(filepath.Base(path), "-")
	number, _ := strconv.Atoi(prefix)
	return number
}

// edited returns the pins that a tool has written to.
func edited(reach Reach) []*pin.Pin {
	var all []*pin.Pin
	paths := recorded(pin.Dir())
	if reach == Latest {
		paths = latestOf(paths)
	}
	for _, path := range paths {
		file, errFile := os.Stat(path)
		record, errRecord := os.Stat(pin.RecordPath(path))
		if errFile != nil || errRecord != nil || file.ModTime().Equal(record.ModTime()) {
			continue
		}
		if p := pin.Load(path); p.Edited() {
			all = append(all, p)
		}
	}
	return all
}

// IsOn reports whether any of files is among a pin's real ones.
func IsOn(p *pin.Pin, files []string) bool {
	return slices.Equal(p.Files, files) || slices.ContainsFunc(p.Files, func(a string) bool {
		return slices.ContainsFunc(files, func(b string) bool { return kubeconfig.Target(a) == kubeconfig.Target(b) })
	})
}

// mayCarry reports whether own's terminal may carry p's edit: no other terminal or
// command is there to do it. own may be nil.
func mayCarry(p, own *pin.Pin) bool {
	sameTerminal := own != nil && p.Terminal.ID != "" && p.Terminal.ID == own.Terminal.ID
	return p.Is(pin.Nobody, pin.Stable) || sameTerminal && !p.Is(pin.Command) || p.Owner.Process.Gone()
}

// Abandoned returns the pins on files, other than own, that hold an edit which own's terminal may carry.
func Abandoned(files []string, own *pin.Pin, reach Reach) []*pin.Pin {
	return slices.DeleteFunc(edited(reach), func(p *pin.Pin) bool {
		return own != nil && p.Path == own.Path || !IsOn(p, files) || !mayCarry(p, own)
	})
}

// Sweep carries the edits of [Abandoned]. Once an hour it reaches every pin, and deletes what
// nothing can need any more. It returns the notices of the pins that have no prompt of their own.
func (k *Keeper) Sweep(ctx context.Context, files []string, own *pin.Pin, reach Reach) (notes []string) {
	if claimHour(pin.Dir()) {
		reach = Every
		defer deleteUnused(pin.Dir())
	}
	for _, p := range Abandoned(files, own, reach) {
		// What fails is tried again at the next sweep, and "kcm doctor" names it.
		_ = k.Update(ctx, p, Carry, func(p *pin.Pin) {
			if !p.Is(pin.Shell, pin.Folder) || p.Owner.Process.Gone() {
				notes = append(notes, p.TakeNotice()...)
			}
		})
	}
	return notes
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
	return each(files, func(p *pin.Pin) error {
		name := cmp.Or(p.RenamedTo, p.Context)
		if to, ok := renamed[name]; ok && name != "" {
			return k.Update(ctx, p, Record, func(p *pin.Pin) { p.RenamedTo = to })
		} else if removed[name] {
			return k.Update(ctx, p, Follow, nil)
		}
		return nil
	})
}

// FollowAll brings every pin on files under the rules as they are now.
func (k *Keeper) FollowAll(ctx context.Context, files []string) error {
	return each(files, func(p *pin.Pin) error { return k.Update(ctx, p, Follow, nil) })
}

// Purge leaves no credential in a pin on files, or in a cached text, that those files no longer hold.
func (k *Keeper) Purge(ctx context.Context, files []string) error {
	return errors.Join(disk.RemoveAll(cacheFolder()), k.FollowAll(ctx, files), each(files, func(p *pin.Pin) error {
		if p.Edited() {
			return nil // the edit needs the content that it started from
		}
		return k.Update(ctx, p, Record, forgetEarlierContents)
	}))
}

func forgetEarlierContents(p *pin.Pin) {
	earlier := p.Contents
	p.Contents = p.Contents[max(len(p.Contents)-1, 0):]
	removeTexts(p, earlier)
}

// each calls work for every pin on files. One that is being written follows at its next prompt.
func each(files []string, work func(*pin.Pin) error) error {
	var failures []error
	for _, path := range recorded(pin.Dir()) {
		if p := pin.Load(path); IsOn(p, files) && !p.Frozen {
			if err := work(p); !errors.Is(err, ErrBusy) {
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}
