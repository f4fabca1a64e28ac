package process

import (
	"os"
	"strings"
	"sync"
)

// An ID names one process, and never a later one with the same number. It can be
// compared, and stored as JSON. Host and Started are empty where they are not known.
type ID struct {
	// Host says where PID counts: on which machine, in which boot and in which container.
	Host string `json:"host,omitempty"`
	PID  int    `json:"pid,omitempty"`
	// Started is in the system's own unit. It is only good for comparing.
	Started int64 `json:"started,omitempty"`
}

// Info describes a running process. What the system does not tell is empty.
type Info struct {
	ID
	Parent int
	// Group is the process group. Windows has none.
	Group int
	// Name is the program's file name. Linux cuts it to 15 bytes, and macOS to 16.
	Name string
	Args []string
	// Terminal is the controlling terminal, such as /dev/pts/3 or /dev/ttys003.
	Terminal string
	// Foreground says that its process group has that terminal's keyboard.
	Foreground bool
}

// Self returns the ID of this process.
func Self() ID { return self() }

var self = sync.OnceValue(func() ID { return IDOf(os.Getpid()) })

// IDOf returns the ID of a process on this host. Started is 0 if it cannot be seen.
func IDOf(pid int) ID {
	info, _ := look(pid)
	return ID{Host: thisHost().String(), PID: pid, Started: info.Started}
}

// Describe returns what is known of a process, or false if it has ended or is hidden.
func Describe(pid int) (Info, bool) {
	info, state := look(pid)
	if state != running {
		return Info{}, false
	}
	info.Host, info.PID, info.Args = thisHost().String(), pid, arguments(pid)
	return info, true
}

// Gone reports whether the process is known to have ended. That is never known of a
// process on another machine or in another container, unless this machine has rebooted
// since. An ID without a Host is taken to be of this host, and the zero ID is gone.
func (id ID) Gone() bool {
	if id.Host != "" {
		if there, here := parseHost(id.Host), thisHost(); !here.sharesPIDs(there) {
			return here.rebootedSince(there)
		}
	}
	info, state := look(id.PID)
	if state == unseen {
		return !Alive(id.PID)
	}
	return state == ended || id.Started != 0 && info.Started != id.Started
}

// A state is what look finds under a process number.
type state int

const (
	unseen  state = iota // There is no such process, or it is hidden from this user.
	running              // A stopped process counts.
	ended                // Its parent has not yet collected its status.
)

// A host is a place in which process numbers are unique. Any part may be unknown.
type host struct{ machine, boot, namespace string }

var thisHost = sync.OnceValue(readHost)

func (h host) String() string { return h.machine + "/" + h.boot + "/" + h.namespace }

func parseHost(s string) (h host) {
	h.machine, s, _ = strings.Cut(s, "/")
	h.boot, h.namespace, _ = strings.Cut(s, "/")
	return h
}

// sharesPIDs lets a boot's ID decide alone, because a running machine can be renamed.
func (h host) sharesPIDs(other host) bool {
	return h.boot == other.boot && h.namespace == other.namespace && (h.boot != "" || h.machine == other.machine)
}

func (h host) rebootedSince(other host) bool {
	return h.machine != "" && h.machine == other.machine && h.boot != "" && other.boot != "" && h.boot != other.boot
}
