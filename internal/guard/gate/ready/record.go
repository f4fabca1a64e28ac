// Package ready tells whether the gate is running, and keeps the local tokens that can
// be handed out again.
//
// The gate's plugin runs at every kubectl call. With this package it can answer before
// the large libraries have started, so it imports none of them.
package ready

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"kcm/internal/aws/credcache"
	"kcm/internal/guard/clearance"
	"kcm/internal/host/process"
	"kcm/internal/host/stored"
)

const (
	// Command is the hidden command of kcm under which the plugin and the gate run.
	Command = "__gate"
	// RouteVariable holds the sealed route. In an argument, other users could read it.
	RouteVariable = "KCM_GATE_ROUTE"
)

// A Record says which gate has a port. It is true only while the port's lock is held,
// and removing it tells that gate to leave.
type Record struct {
	Process int    `json:"process"`
	Build   string `json:"build"`
}

// RecordFormat is that of the file at [RecordPath].
var RecordFormat = stored.Format[Record]{Version: 1}

// Dir returns the folder of all that the gate stores.
func Dir() string { return filepath.Dir(clearance.GateIdentityPath()) }

// RecordPath returns where the gate on a port keeps its record.
func RecordPath(port int) string { return filepath.Join(Dir(), fmt.Sprintf("%d.json", port)) }

// LockPath returns the lock that the gate on a port holds while it listens.
func LockPath(port int) string { return filepath.Join(Dir(), fmt.Sprintf("%d.lock", port)) }

// Build changes when kcm is upgraded or the gate's identity is replaced.
func Build() string {
	identity := credcache.Stamp(clearance.GateIdentityPath())
	program, err := os.Executable()
	if err != nil {
		return identity
	}
	info, err := os.Stat(program)
	if err != nil {
		return identity
	}
	return fmt.Sprint(identity, " ", program, " ", info.Size(), " ", info.ModTime().UnixNano())
}

// Gate reports whether a gate of this very build listens on a port. If so, it keeps
// that gate from leaving for idleness before the client arrives.
func Gate(port int) bool {
	if !process.Held(LockPath(port)) {
		return false
	}
	record, err := RecordFormat.Read(RecordPath(port))
	now := time.Now()
	return err == nil && record.Build == Build() && os.Chtimes(RecordPath(port), now, now) == nil
}
