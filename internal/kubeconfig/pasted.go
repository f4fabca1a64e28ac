package kubeconfig

import (
	"slices"
	"strings"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
)

// Pasted finds a character that leaves a file valid YAML but changes what it says:
// no-break spaces as indentation become part of a key, smart quotes part of a token.
func Pasted(n *yamledit.Node) (Problem, bool) {
	for _, element := range n.Elements() {
		if p, ok := Pasted(element); ok {
			return p, true
		}
	}
	for key, value := range n.Pairs() {
		// A byte order mark before a key is what cat leaves between two files.
		if name := text.FirstLookalike(strings.TrimPrefix(key.Text(), "\ufeff")); name != "" && key.Bare() {
			return Problem{Line: key.Line(), Cause: "a key or its indentation holds " + name, Remedy: yamledit.Retype}, true
		}
		if name := text.FirstLookalike(value.Text()); name != "" && value.Bare() && isASCII(key.Text()) {
			return Problem{Line: value.Line(), Cause: "the value of " + key.Text() + " holds " + name, Remedy: yamledit.Retype}, true
		}
		if key.Text() == "extensions" {
			continue // their keys are their owner's business
		}
		if p, ok := Pasted(value); ok {
			return p, true
		}
	}
	return Problem{}, false
}

// isASCII reports whether a key's value can hold nothing but ASCII.
func isASCII(key string) bool {
	return slices.Contains([]string{"apiVersion", "kind", "server", "token"}, key) ||
		slices.Contains(Lists, key) || strings.HasSuffix(key, "-data")
}
