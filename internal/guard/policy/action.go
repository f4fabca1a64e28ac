package policy

import "slices"

// A Kind is what an action comes to.
type Kind int

// The kinds. The zero one is the safest guess for a request.
const (
	// Write is any request that is not known to change nothing and hand out nothing.
	Write Kind = iota
	// Read is a request that reads objects, or is a dry run.
	Read
	// Discover is a request that only describes the server. Clients need it before any other.
	Discover

	// Credential hands out a real token or certificate for a cluster.
	Credential
	// CloudKeys hands out the AWS keys behind a context.
	CloudKeys
	// Export prints a context's entries as they are stored.
	Export

	// Switch goes to a context.
	Switch
	// Open starts an unlock.
	Open
	// Weaken removes a rule, lowers its level or forgets what it has matched.
	Weaken
	// Answer answers the questions of other programs, as "kcm approve" does.
	Answer
	// Manage is a command of kcm that could reach past the caller's pin.
	Manage
)

// An Action is what a caller wants to do.
type Action struct {
	Kind Kind
	// Text says it to a person, as in "delete pods".
	Text string
	// Namespace is that of a request's objects. It is empty for a Namespace itself.
	Namespace string
	// Secrets is set for a request that addresses Secrets.
	Secrets bool
}

var (
	// harmlessCommands hand out nothing, whichever kubeconfig they are given.
	harmlessCommands = []string{"kcm current", "kcm prompt", "kcm status", "kcm lock", "kcm init", "kcm completion", "kcm help"}
	// pinCommands hand out no more than the pin that they work on.
	pinCommands = []string{"kcm", "kcm ls", "kcm use", "kcm ns", "kcm exec", "kcm shell", "kcm env", "kcm log", "kcm revert"}
)

// Command returns the action of running a command of kcm, or false if anyone may.
// onOwnPin says that it works on the pin of the "kcm exec" or "kcm shell" around it.
func Command(name string, onOwnPin func() bool) (Action, bool) {
	switch {
	case slices.Contains(harmlessCommands, name):
		return Action{}, false
	case !slices.Contains(pinCommands, name):
		return Action{Kind: Manage, Text: `"` + name + `"`}, true
	}
	return Action{Kind: Manage, Text: "another kubeconfig"}, !onOwnPin()
}
