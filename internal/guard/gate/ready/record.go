// Package ready tells whether the gate is running, and keeps the local tokens that can
// be handed out again.
//
// The gate's plugin runs at every kubectl call. With this package it can answer before
// the large libraries have started, so it imports none of them.
package ready

import (
	"path/filepath"
	"strconv"

	"kcm/internal/host/background"
	"kcm/internal/host/stamp"
	"kcm/internal/host/stored"
)

const (
	// Command is the hidden command of kcm under which the plugin and the gate run.
	Command = "__gate"
	// RouteVariable holds the sealed route. In an argument, other users could read it.
	RouteVariable = "KCM_GATE_ROUTE"
)

// A Record says which gate has a port.
type Record struct {
	Process int    `json:"process"`
	Build   string `json:"build"`
}

// RecordFormat is that of the record in a [Slot].
var RecordFormat = stored.Format[Record]{Version: 1}

// Slot returns where the gate on a port is found.
func Slot(port int) background.Slot { return background.Slot(filepath.Join(Dir(), strconv.Itoa(port))) }

// Build changes when kcm is upgraded or the gate's identity is replaced.
func Build() string {
	return stamp.Content(IdentityPath()) + " " + background.Build()
}

// Gate reports whether a gate of this very build listens on a port. If so, it keeps
// that gate from leaving for idleness before the client arrives.
func Gate(port int) bool {
	slot := Slot(port)
	if !slot.Touch() || !slot.Running() {
		return false
	}
	record, err := RecordFormat.Read(slot.RecordPath())
	return err == nil && record.Build == Build()
}
