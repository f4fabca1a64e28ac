package policy

import (
	"fmt"
	"slices"

	"kcm/internal/text/hint"
)

// A Level is how strictly the rules protect a cluster. The empty one is no protection.
type Level string

// The levels, from the mildest to the strictest.
const (
	// Ask makes a switch ask first.
	Ask Level = "ask"
	// Approve lets reads pass, and shows each write to a person.
	Approve Level = "approve"
	// ReadOnly lets reads pass. Anything else needs an unlock.
	ReadOnly Level = "read-only"
	// Locked lets nothing pass without an unlock.
	Locked Level = "locked"
)

// Levels returns them all, the mildest first.
func Levels() []Level { return []Level{Ask, Approve, ReadOnly, Locked} }

// Check fails unless l is one of the levels.
func (l Level) Check() error {
	if slices.Contains(Levels(), l) {
		return nil
	}
	return hint.With(fmt.Errorf("%q is not a level of access", string(l)), "write ask, approve, read-only or locked")
}

// Guards reports whether the level stops anything, and so has something to unlock.
func (l Level) Guards() bool { return l != "" && l != Ask }

// Stricter returns the stricter of two levels.
func (l Level) Stricter(other Level) Level {
	if slices.Index(Levels(), other) > slices.Index(Levels(), l) {
		return other
	}
	return l
}
