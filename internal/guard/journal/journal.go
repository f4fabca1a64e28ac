// Package journal keeps a record of each command that wrote through the gate, or was
// refused there. It holds no Secret's value.
//
// A command has a file commands/ID.jsonl, with a line of JSON before and after each
// request. It also has one line of text in the index of its day, DAY.log, which is all
// that a listing reads. Both are only added to or overwritten in place, and a reader
// passes over a line that a kill or a full disk has cut short.
package journal

import (
	"path/filepath"
	"time"

	"kcm/internal/guard/change"
	"kcm/internal/host/xdg"
)

const (
	// MaxAge is for how long a command is kept at most.
	MaxAge = 30 * 24 * time.Hour
	// maxSize bounds all commands together, maxCommand one of them, and maxLine one request.
	maxSize, maxCommand, maxLine = 256 << 20, 32 << 20, 8 << 20
)

func dir() string { return filepath.Join(xdg.State(), "journal") }

func commandPath(id string) string { return filepath.Join(dir(), "commands", id+".jsonl") }

// A Command is what one process has done to one cluster.
type Command struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Context string    `json:"context"`
	// Cluster is the cluster's key.
	Cluster  string `json:"cluster"`
	Identity string `json:"identity,omitempty"`
	Terminal string `json:"terminal,omitempty"`
	Program  string `json:"program"`
	// Args are the plain words of its command line. One that touched a Secret has at most its verb.
	Args string `json:"args,omitempty"`
	// Reason is that of its unlock.
	Reason string `json:"reason,omitempty"`

	// Summary describes its helm release, or else its first deletion, its first change or its first request.
	Summary string `json:"summary"`
	// Changed counts the writes that were carried out, and Connected the likes of exec.
	Changed   int `json:"changed"`
	Connected int `json:"connected"`
	Failed    int `json:"failed"`
	Refused   int `json:"refused"`
}

// A Verdict is what the gate did with a request.
type Verdict string

// The verdicts.
const (
	Allowed  Verdict = "allowed"
	Unlocked Verdict = "unlocked"
	Approved Verdict = "approved"
	Declined Verdict = "declined"
	Refused  Verdict = "refused"
)

// Passed reports whether the request went to the server.
func (v Verdict) Passed() bool { return v != Declined && v != Refused }

// A Request is one write, or one refusal.
type Request struct {
	// Number counts a command's requests from 1.
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// Verb is as in [change.Write]. For a path outside the API, it is the method and the path.
	Verb string `json:"verb"`
	change.Ref
	Verdict Verdict `json:"verdict"`
	// Asked is what the question called a request that did not pass.
	Asked string `json:"asked,omitempty"`
	// Why explains a refusal.
	Why string `json:"why,omitempty"`
	// Code is the server's answer, or 0 if none came.
	Code int `json:"code,omitempty"`
	// Objects are those that it changed. There are none if they were not recorded.
	Objects []Object `json:"objects,omitempty"`
}

// An Object is the state of one before a request and after it. Either is nil if it did not exist.
type Object struct {
	Name   string        `json:"name"`
	Before change.Object `json:"before,omitempty"`
	After  change.Object `json:"after,omitempty"`
}

// Done reports whether the server carried the request out.
func (r Request) Done() bool { return r.Code == 101 || change.Reply{Code: r.Code}.OK() }

func (r Request) String() string {
	switch {
	case r.Asked != "":
		return r.Asked
	case r.Resource == "":
		return r.Verb
	case r.Verb == "connect":
		return "connect to " + r.Ref.String()
	}
	return r.Verb + " " + r.Ref.String()
}

// line is one line of a command's file.
type line struct {
	Version int     `json:"version"`
	Request Request `json:"request"`
}

const version = 1
