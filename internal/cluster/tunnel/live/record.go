// Package live is what a kubectl call needs of a tunnel that is already open: the
// record of its process, and the credential. It imports nothing slow, not even net,
// so that it can answer before kcm's large libraries start.
package live

import (
	"path/filepath"
	"strconv"
	"time"

	"kcm/internal/host/background"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig/route"
)

// A State says whether a tunnel carries connections.
type State string

// The states.
const (
	// Closed: no process listens. The next call starts one.
	Closed  State = "closed"
	Opening State = "opening"
	Open    State = "open"
	// Down: the process listens, and tries the hop again at the next connection.
	Down State = "down"
)

// A Record is what a tunnel's process says of itself. Deleting it stops the process.
type Record struct {
	route.Route
	PID   int       `json:"pid"`
	State State     `json:"state"`
	Since time.Time `json:"since"`
	// Idle is how long the process lasts without a connection.
	Idle time.Duration `json:"idle"`
	// Client is the process whose call started it, if that is known.
	Client int `json:"client,omitempty"`
	// Error and Hint say why the last attempt to open it failed.
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

var format = stored.Format[Record]{Version: 1}

// Folder returns where the records are.
func Folder() string { return filepath.Join(xdg.State(), "tunnels") }

// Slot returns where the tunnel on a port is found.
func Slot(port int) background.Slot {
	return background.Slot(filepath.Join(Folder(), strconv.Itoa(port)))
}

// Read returns the record for a port. A process that was killed leaves one behind.
func Read(port int) (Record, error) { return format.Read(Slot(port).RecordPath()) }

// Current returns the record of the process on a port, or a closed one.
func Current(port int) Record {
	record, err := Read(port)
	if err != nil || !Slot(port).Running() {
		return Record{State: Closed}
	}
	return record
}

// Save replaces the record.
func (r Record) Save() error { return format.SaveUnflushed(Slot(r.Port).RecordPath(), r) }

// Touch reports whether a route's tunnel is open, and restarts its idle time.
func Touch(r route.Route) (Record, bool) {
	if !Slot(r.Port).Touch() {
		return Record{}, false
	}
	record := Current(r.Port)
	return record, record.Route == r && record.State == Open
}
