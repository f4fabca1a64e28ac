// Package live is what a kubectl call needs of a tunnel that is already open: the
// record of its process, and the credential. It imports nothing slow, so that it
// can answer before kcm's large libraries start.
package live

import (
	"net"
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

// Save replaces the record.
func (r Record) Save() error { return format.SaveUnflushed(File(r.Port, ".json"), r) }

// Touch reports whether a route's tunnel is open, and restarts its idle time.
func Touch(r route.Route) (Record, bool) {
	record, err := Read(r.Port)
	if err != nil || record.Route != r || record.State != Open || !process.Alive(record.PID) {
		return Record{}, false
	}
	conn, err := net.DialTimeout("tcp", r.Address(), time.Second)
	if err != nil {
		return Record{}, false
	}
	return record, conn.Close() == nil
}
