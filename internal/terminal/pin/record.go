package pin

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

var format = stored.Format[Pin]{Version: 3}

// Dir is where pins are made.
func Dir() string { return filepath.Join(xdg.State(), "pins") }

// IsPin goes by the path alone, so that it knows a deleted pin too, and one that
// was made under another XDG_STATE_HOME.
func IsPin(path string) bool {
	return strings.HasSuffix(filepath.ToSlash(filepath.Dir(path)), "/kcm/pins") && filepath.Ext(path) == ".yaml"
}

// NewPath returns an unused path in dir. The name starts with the owner's process
// number, which only spares a search the reading of most records.
func NewPath(dir string, owner Owner) string {
	return filepath.Join(dir, fmt.Sprintf("%d-%s.yaml", owner.Process.PID, NewID()))
}

// NewID returns a word that no other call has. Later ones sort after earlier ones.
func NewID() string {
	return fmt.Sprintf("%s%05x", strconv.FormatInt(time.Now().UnixMicro(), 36), rand.N(1<<20))
}

// RecordPath returns where the record of the pin at path is.
func RecordPath(path string) string { return strings.TrimSuffix(path, ".yaml") + ".json" }

// Load returns the pin at path. A deleted record is taken from [Variable]. With
// neither, the pin has no owner and points nowhere.
func Load(path string) *Pin {
	saved, _ := bounded.File(RecordPath(path))
	for _, data := range [][]byte{saved, []byte(os.Getenv(Variable))} {
		if p := decode(data); p != nil && filepath.Base(p.Path) == filepath.Base(path) {
			p.Path = path
			return p
		}
	}
	return &Pin{Path: path}
}

// decode reads a record of any version, or returns nil.
func decode(data []byte) *Pin {
	if p, err := format.Decode(data); err == nil {
		return &p
	}
	return decodeEarlier(data)
}

// Record returns the content of the record's file.
func (p *Pin) Record() []byte {
	data, _ := format.Encode(*p) // no field can fail
	return data
}

// Kubeconfig returns the file that the pin's clients read. A sandbox has a copy that needs no kcm.
func (p *Pin) Kubeconfig() string {
	if p.Restrictions.Sandbox {
		return filepath.Join(filepath.Dir(p.Path), "sandbox", filepath.Base(p.Path))
	}
	return p.Path
}

// Exists reports whether the pin's kubeconfig is there.
func (p *Pin) Exists() bool {
	_, err := os.Stat(p.Path)
	return err == nil
}

// Edited reports whether another tool has written the kubeconfig, as far as its size and time show.
func (p *Pin) Edited() bool {
	info, err := os.Stat(p.Path)
	return err == nil && (!info.ModTime().Equal(p.Written.Time) || p.Written.Size != 0 && info.Size() != p.Written.Size)
}
