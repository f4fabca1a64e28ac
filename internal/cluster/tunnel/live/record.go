// Package live is what a kubectl call needs of a tunnel that is already open: the
// record of its process, and the credential. It imports nothing slow, not even net,
// so that it can answer before kcm's large libraries start.
package live

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"kcm/internal/host/process"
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

// File returns the path of a file that belongs to the tunnel on a port.
func File(port int, extension string) string {
	return filepath.Join(Folder(), strconv.Itoa(port)+extension)
}

// Read returns the record for a port. A process that was killed leaves one behind.
func Read(port int) (Record, error) { return format.Read(File(port, ".json")) }

// Current returns the record of the process on a port, or a closed one.
func Current(port int) Record {
	record, err := Read(port)
	if err != nil || !Running(port) {
		return Record{State: Closed}
	}
	return record
}

func lockFile(port int) string { return File(port, ".lock") }

// Claim takes the lock that a tunnel's process holds for life.
func Claim(ctx context.Context, port int, patience time.Duration) (release func(), err error) {
	return process.Hold(ctx, lockFile(port), patience)
}

// Running reports whether a process has claimed the port.
func Running(port int) bool { return process.Held(lockFile(port)) }

// Save replaces the record.
func (r Record) Save() error { return format.SaveUnflushed(File(r.Port, ".json"), r) }

// Touch reports whether a route's tunnel is open, and restarts its idle time.
func Touch(r route.Route) (Record, bool) {
	// This comes first, so that a process which is about to leave sees it.
	if os.Chtimes(lockFile(r.Port), time.Time{}, time.Now()) != nil {
		return Record{}, false
	}
	record := Current(r.Port)
	return record, record.Route == r && record.State == Open
}

// Touched returns when [Touch] last ran for a port, or zero.
func Touched(port int) time.Time {
	info, err := os.Stat(lockFile(port))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
