package pin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

// untouched is the modification time of a pin as kcm wrote it. Any other tool's
// write changes that, so one stat tells whether there is work to do.
var untouched = time.Unix(946684800, 0)

// Touched reports whether another tool has written the pin at path.
func Touched(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.ModTime().Equal(untouched)
}

// sumExtension holds [Pin.Written] in the kubeconfig itself. With it, kcm can tell
// a tool that read the pin before its last rewrite from one that undid that rewrite.
const sumExtension = "pin-checksum"

const head = `# kcm made this file for one terminal, and carries changes to your kubeconfig.
apiVersion: v1
kind: Config
current-context: %+q
extensions:
- name: ` + sumExtension + `
  extension: {value: "sum-%s"}
`

// wholeFolder holds, for each whole pin, a hard link to the text that it was made from.
func wholeFolder(pins string) string { return filepath.Join(pins, "whole") }

func (p *Pin) basePath() string {
	return filepath.Join(wholeFolder(filepath.Dir(p.Path)), strings.TrimSuffix(filepath.Base(p.Path), ".yaml"))
}

// Holds reports whether the pin is meant to hold a context of the real files.
func (p *Pin) Holds(context string) bool {
	return p.isWhole() || slices.Contains(p.few(), context)
}

func (p *Pin) isWhole() bool { return !p.Isolated && !p.Shrunk }

// few returns the contexts of a pin that is not whole.
func (p *Pin) few() []string {
	if p.Context == "" {
		return p.Added
	}
	return append([]string{p.Context}, p.Added...)
}

// part returns what p holds of a text.
func (p *Pin) part(all text) text {
	if p.isWhole() {
		return all
	}
	return all.only(p.few())
}

// lastWritten returns the entries that kcm last wrote. They are empty if it is not known.
func (p *Pin) lastWritten() text {
	if p.Entries != "" {
		return text{entries: entries(p.Entries), sum: p.Written}
	}
	if saved, _ := readText(p.basePath()); saved.sum == p.Written {
		return saved
	}
	return text{}
}

// pieces returns the content of the kubeconfig.
func (p *Pin) pieces(t text) [][]byte {
	namespaces := map[string]string{}
	for context, step := range p.Steps.Namespaces {
		namespaces[context] = step.To
	}
	if p.Context != "" {
		namespaces[p.Context] = p.Namespace
	}
	top := fmt.Appendf(nil, head, cmp.Or(p.Context, NoContext), t.sum)
	return append([][]byte{top}, t.forPin(p.Path).withNamespaces(namespaces)...)
}

// write replaces the kubeconfig with t, and saves the record. carried is what
// another tool had written there, or nil. If a tool has written anything else
// since, the kubeconfig stays.
func (p *Pin) write(t text, carried []byte) error {
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o700); err != nil {
		return err
	}
	temp := p.Path + ".tmp"
	defer disk.Remove(temp)
	if err := writeUntouched(temp, p.pieces(t)); err != nil {
		return err
	}
	if Touched(p.Path) {
		now, _ := os.ReadFile(p.Path)
		if !bytes.Equal(now, carried) || kubeconfig.BeingWritten(p.Path) {
			return errMoved
		}
	}
	if err := p.keepAsWritten(t); err != nil {
		return err
	}
	if err := disk.Rename(temp, p.Path); err != nil {
		return err
	}
	return p.SaveRecord()
}

func writeUntouched(path string, pieces [][]byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		if _, err := f.Write(piece); err != nil {
			return errors.Join(err, f.Close())
		}
	}
	if err := f.Close(); err != nil {
		return err
	}
	return os.Chtimes(path, untouched, untouched)
}

// keepAsWritten is the reverse of [Pin.lastWritten].
func (p *Pin) keepAsWritten(t text) error {
	base := p.basePath()
	if t.file == base {
		return nil
	}
	_ = disk.Remove(base) // there may be none
	p.Written, p.Entries = t.sum, ""
	if !p.isWhole() {
		p.Entries = string(t.entries)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(base), 0o700); err != nil {
		return err
	}
	if t.file != "" && os.Link(t.file, base) == nil {
		return nil
	}
	return xdg.SaveCache(base, t.encode("copy"))
}

// remove deletes all of a pin.
func (p *Pin) remove() error {
	if err := disk.Remove(p.Path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	// What is left of these does no harm, and goes at a later tidy.
	_ = disk.Remove(p.basePath())
	_ = disk.Remove(RecordPath(p.Path))
	return nil
}

// Void leaves the clients of a pin with no context, even on a full disk. A change
// that has not been carried moves to a pin that nothing uses.
func (p *Pin) Void() error {
	if !Touched(p.Path) {
		return p.remove()
	}
	aside := NewPath(filepath.Dir(p.Path), 0)
	return disk.Rename(p.Path, aside)
}
