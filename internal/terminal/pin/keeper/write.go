package keeper

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
)

// afterStep is called wherever a kill leaves another state on disk. Tests set it.
var afterStep = func() {}

// write replaces the kubeconfig with t, and saves the record. seen is what the kubeconfig
// held when it was read, or nil if it was not. If a tool has written anything else since, that stays.
//
// The record goes first. After a kill it knows both contents, and the next update finishes the work.
func write(p *pin.Pin, t text, seen []byte) error { return writeAs(p, p, t, seen) }

// writeAs is write with the context and the namespaces of shown.
func writeAs(p, shown *pin.Pin, t text, seen []byte) error {
	if t.sum == "" {
		none, err := render(&api.Config{})
		if t = textOf(none); err != nil {
			return err
		}
	}
	earlier := p.Contents
	if err := addContent(p, contentFor(shown, t), t); err != nil {
		return err
	}
	afterStep()
	temp := p.Path + ".tmp"
	defer disk.Remove(temp)
	written, err := writeFile(temp, pieces(p, latest(p), t))
	if err != nil {
		return err
	}
	afterStep()
	old, err := lookAgain(p, seen)
	if err != nil {
		return err
	}
	defer old.discard()
	p.Written = written
	if err := saveRecord(p); err != nil {
		return err
	}
	afterStep()
	if err := disk.Rename(temp, p.Path); err != nil {
		return err
	}
	afterStep()
	if err := old.putBackIfWritten(p); err != nil {
		return err
	}
	removeTexts(p, earlier)
	_ = disk.Remove(carriedPath(p)) // there is seldom one
	return nil
}

func writeFile(path string, pieces [][]byte) (pin.Written, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return pin.Written{}, err
	}
	for _, piece := range pieces {
		if _, err = file.Write(piece); err != nil {
			break
		}
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return pin.Written{}, err
	}
	// The system's own clock for files moves in steps, within which a tool's write could hide.
	now := time.Now()
	if err := os.Chtimes(path, now, now); err != nil {
		return pin.Written{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return pin.Written{}, err
	}
	return pin.Written{Sum: kubeconfig.HashPieces(pieces), Size: info.Size(), Time: info.ModTime()}, nil
}

// An oldFile is a second name for a kubeconfig that is about to be replaced.
type oldFile struct {
	path string
	info fs.FileInfo
}

// lookAgain fails with errMoved unless the kubeconfig still holds what was seen.
func lookAgain(p *pin.Pin, seen []byte) (oldFile, error) {
	info, err := os.Stat(p.Path)
	if err != nil {
		return oldFile{}, nil
	}
	moved := p.Edited()
	if seen != nil {
		now, _ := kubeconfig.Read(p.Path)
		moved = !bytes.Equal(now, seen)
	}
	if moved || kubectlIsWriting(p) {
		return oldFile{}, errMoved
	}
	old := oldFile{p.Path + ".old", info}
	if old.discard(); os.Link(p.Path, old.path) != nil {
		return oldFile{}, nil
	}
	return old, nil
}

// putBackIfWritten undoes the replacement if a tool opened the old file at the last
// moment. What it writes would otherwise go to a file that has no name.
func (old oldFile) putBackIfWritten(p *pin.Pin) error {
	now, err := os.Stat(old.path)
	if err != nil || now.Size() == old.info.Size() && now.ModTime().Equal(old.info.ModTime()) {
		return nil
	}
	return errors.Join(errMoved, disk.Rename(old.path, p.Path))
}

func (old oldFile) discard() {
	if old.path != "" {
		_ = disk.Remove(old.path) // the next write tries again
	}
}

// saveRecord gives the record the time of the kubeconfig as kcm wrote it, so that two
// calls of stat show whether a pin may have an edit.
func saveRecord(p *pin.Pin) error {
	// A crash that loses the record takes the terminal with it.
	if err := xdg.SaveCache(pin.RecordPath(p.Path), p.Record()); err != nil {
		return err
	}
	return os.Chtimes(pin.RecordPath(p.Path), p.Written.Time, p.Written.Time)
}

// tombstone stands in for a pin that has ended. Without any file, kubectl would try localhost.
const tombstone = "# The pin that was here has ended.\napiVersion: v1\nkind: Config\ncurrent-context: " + pin.NoContext + "\n"

func isTombstone(data []byte) bool { return string(data) == tombstone }

// isEdit reports whether data, read from p's kubeconfig, is another tool's work.
func isEdit(p *pin.Pin, data []byte) bool {
	return !isTombstone(data) && kubeconfig.Hash(data) != p.Written.Sum
}

// isDeadEnd reports the link to itself that stands in for a tombstone on a full disk.
func isDeadEnd(path string) bool {
	target, err := os.Readlink(path)
	return err == nil && target == filepath.Base(path)
}

// End leaves the clients of a pin with no context, even on a full disk. An edit that
// has not been carried is set aside.
func End(p *pin.Pin) error {
	_, err := end(p)
	return err
}

// end is [End], and returns where the edit is, or "".
func end(p *pin.Pin) (aside string, err error) {
	if data, _ := kubeconfig.Read(p.Path); len(data) > 0 && p.Edited() && isEdit(p, data) {
		aside = newAsidePath()
		if err := errors.Join(os.MkdirAll(asideDir(), 0o700), disk.Rename(p.Path, aside)); err != nil {
			return "", err
		}
	}
	return aside, Bury(p.Path)
}

// HasEnded reports whether a tombstone or a dead end stands in p's place.
func HasEnded(p *pin.Pin) bool {
	data, _ := kubeconfig.Read(p.Path)
	return isTombstone(data) || isDeadEnd(p.Path)
}

// Bury puts a tombstone in a kubeconfig's place.
func Bury(path string) error {
	if xdg.SaveCache(path, []byte(tombstone)) == nil {
		return nil
	}
	if err := disk.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if os.WriteFile(path, []byte(tombstone), 0o600) != nil {
		// A link needs no space, and one that leads to itself is an error to every client.
		_ = disk.Remove(path)
		_ = os.Symlink(filepath.Base(path), path)
	}
	return nil
}

// remove deletes all of a pin.
func remove(p *pin.Pin) error {
	if err := disk.Remove(p.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	removeRecord(p)
	return nil
}

// removeRecord deletes all but the kubeconfig. What is left does no harm, and goes at a later sweep.
func removeRecord(p *pin.Pin) {
	removeTexts(&pin.Pin{Path: p.Path}, p.Contents)
	_ = disk.Remove(pin.RecordPath(p.Path))
	_ = disk.Remove(carriedPath(p))
	_ = disk.Remove(lockPath(p.Path))
}
