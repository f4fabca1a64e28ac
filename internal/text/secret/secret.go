// Package secret hides credentials in command lines, variables and URLs.
//
// Arguments are judged by their flag's name and their look, so a short secret
// behind an innocent flag gets through. Variables are hidden unless their name
// is known to be harmless.
package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Hidden stands in for a secret.
const Hidden = "REDACTED"

// The patterns are compiled on first use, to keep them out of every start.
var (
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:secret|passw(?:or)?d|token|key)(?:-data)?\\?["']?\s*[:=]\s*\\?["']?|bearer\s+|--[\w-]*(?:secret|password|token|key)\s+)[\w.~+/][\w.~+/=@%!-]*`)
	})
	userinfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://)[^/\s]+@`) })
	opaque   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`eyJ[\w-]{8,}[\w.-]*|k8s-aws-v1\.[\w-]+|[A-Za-z0-9+]{32,}[\w+/=]*`)
	})
)

// Text hides what looks like a credential in free text.
func Text(s string) string {
	s = assignment().ReplaceAllString(s, "${1}"+Hidden)
	s = userinfo().ReplaceAllString(s, "${1}"+Hidden+"@")
	return opaque().ReplaceAllString(s, Hidden)
}

// URL removes the user and password from an address.
func URL(s string) string {
	if !strings.Contains(s, "@") {
		return s
	}
	u, err := url.Parse(s)
	if err != nil || u.Host == "" {
		return s[strings.LastIndex(s, "@")+1:]
	}
	u.User = nil
	return u.String()
}

// Address is [URL] that leaves a sign of what it removed.
func Address(s string) string {
	if URL(s) == s {
		return s
	}
	scheme, _, ok := strings.Cut(s, "://")
	if !ok || strings.ContainsAny(scheme, ":@") {
		return Hidden + s[strings.LastIndex(s, "@"):]
	}
	return scheme + "://" + Hidden + s[strings.LastIndex(s, "@"):]
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

func secretFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") &&
		hasSuffix(strings.ToLower(arg), "secret", "password", "passwd", "pass", "passphrase", "token", "key", "credential", "credentials", "-pin")
}

func secretVariable(name string) bool {
	return !strings.ContainsAny(name, " /:") && hasSuffix(strings.ToLower(name), "secret", "password", "passwd", "token", "_key")
}

// Args returns a command line with its secrets hidden.
func Args(args []string) []string {
	out := slices.Clone(args)
	for i, arg := range args {
		flag, _, joined := strings.Cut(arg, "=")
		switch {
		case joined && (secretFlag(flag) || secretVariable(flag)):
			out[i] = flag + "=" + Hidden
		case i > 0 && secretFlag(args[i-1]) && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "--"):
			out[i] = Hidden
		default:
			out[i] = Text(arg)
		}
	}
	return out
}

// Harmless reports whether a variable of this name holds a setting or a path.
func Harmless(name string) bool {
	return hasSuffix("_"+strings.ToUpper(name), "_PROFILE", "_REGION", "_FILE", "_DIR", "_PATH", "_HOME", "_ENDPOINTS",
		"_PROJECT", "_ARN", "_TENANT_ID", "_CLIENT_ID", "_CONFIG_NAME", "_LOGIN_METHOD", "_APPLICATION_CREDENTIALS")
}
