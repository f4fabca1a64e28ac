package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"kcm/internal/kubeconfig"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// Access is a level of protection. The empty one is no protection.
type Access string

// The levels, from the mildest to the strictest.
const (
	// Ask makes a switch ask first.
	Ask Access = "ask"
	// ReadOnly lets reads pass. Anything else needs an unlock.
	ReadOnly Access = "read-only"
	// Locked lets nothing pass without an unlock.
	Locked Access = "locked"
)

var levels = []Access{Ask, ReadOnly, Locked}

// Check fails unless a is one of the levels.
func (a Access) Check() error {
	if slices.Contains(levels, a) {
		return nil
	}
	return hint.With(fmt.Errorf("%q is not a level of access", string(a)), "write ask, read-only or locked")
}

// NeedsUnlock reports whether the level refuses anything.
func (a Access) NeedsUnlock() bool { return a != "" && a != Ask }

// Stricter returns the stricter of two levels.
func (a Access) Stricter(b Access) Access {
	if slices.Index(levels, b) > slices.Index(levels, a) {
		return b
	}
	return a
}

// MayEnforce reports whether settings that cannot be loaded might have a level that
// needs an unlock. If not, a slip in them need not stop every kubectl.
func MayEnforce() bool {
	paths := Paths()
	for i, path := range paths {
		data, err := kubeconfig.Read(path)
		if errors.Is(err, fs.ErrNotExist) && i == len(paths)-1 && checkPath(path) == nil {
			continue
		}
		for line := range strings.Lines(string(decode.Text(data))) {
			if code, _, _ := strings.Cut(line, "#"); strings.Contains(code, "access") || strings.Contains(code, "read-only") {
				return true
			}
		}
		if err != nil {
			return true
		}
	}
	return false
}
