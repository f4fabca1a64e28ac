// Package secret is kcm's one scrubber. It hides credentials in command lines,
// variables, addresses and other programs' messages, for exports, diffs, lists,
// errors and the index alike.
//
// Arguments are judged by their flag's name and their look, so a short secret
// behind an innocent flag gets through. Variables are hidden unless their name
// is known to be harmless. Hiding twice gives the same text as hiding once.
package secret

import (
	"net/url"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kcm/internal/text"
)

// Hidden stands in for a secret.
const Hidden = "REDACTED"

// Text hides what looks like a credential in free text, such as a shell script.
func Text(s string) string { return new(scrubber).text(s) }

// Args returns a command line with its secrets hidden.
func Args(args []string) []string { return new(scrubber).args(args) }

// Command hides the secrets of a command line that was pasted where the path of
// a program belongs. A plain path stays as it is.
func Command(command string) string {
	if !strings.Contains(command, " ") {
		return command
	}
	return Text(command)
}

// Values returns what [Args] would hide, for [Message] to look for in the output
// of that command. A variable is given as NAME=VALUE.
func Values(args []string) []string {
	var s scrubber
	s.args(args)
	return s.found
}

// Message turns the words of a server or another program into one short line
// that is safe to print. Known secrets are hidden wherever they stand.
func Message(s string, known ...string) string {
	const shortestSecret, longestLine = 4, 400
	s = ansi.Strip(s)
	for _, value := range known {
		if len(value) >= shortestSecret {
			s = strings.ReplaceAll(s, value, Hidden)
		}
	}
	s = strings.Join(strings.Fields(hideBase64(Text(s))), " ")
	return ansi.Truncate(text.Safe(s), longestLine, "...")
}

// URL removes the user, password, query and fragment from an address. Kubernetes
// clients send neither of the last two, so the address works as before.
func URL(s string) string {
	s = withoutUser(s)
	if i := strings.IndexAny(s, "?#"); i >= 0 {
		return s[:i]
	}
	return s
}

func withoutUser(s string) string {
	if !strings.Contains(s, "@") {
		return s
	}
	u, err := url.Parse(s)
	switch {
	case err != nil || u.Host == "":
		return s[strings.LastIndex(s, "@")+1:]
	case u.User == nil:
		return s
	}
	u.User = nil
	return u.String()
}

// Address is [URL] that leaves a sign of what it removed.
func Address(s string) string {
	if withoutUser(s) != s {
		scheme, _, ok := strings.Cut(s, "://")
		s = Hidden + s[strings.LastIndex(s, "@"):]
		if ok && !strings.ContainsAny(scheme, ":@") {
			s = scheme + "://" + s
		}
	}
	if i := strings.IndexAny(s, "?#"); i >= 0 {
		return s[:i+1] + Hidden
	}
	return s
}

// Harmless reports whether a variable of this name holds a setting or a path.
func Harmless(name string) bool {
	return hasSuffix("_"+strings.ToUpper(name), "_PROFILE", "_REGION", "_FILE", "_DIR", "_PATH", "_HOME", "_ENDPOINTS",
		"_PROJECT", "_ARN", "_TENANT_ID", "_CLIENT_ID", "_CONFIG_NAME", "_LOGIN_METHOD", "_APPLICATION_CREDENTIALS")
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
