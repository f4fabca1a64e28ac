package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// lazy compiles a pattern on first use, to keep that work out of every start.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// label matches a name, and what stands between it and a value that may follow.
	label = lazy(`([\w-]+)(\\?["']?[ \t]*[:=][ \t]*|[ \t]+(?:\\\n[ \t]*)?)`)
	// scheme matches the first word of an Authorization header.
	scheme = lazy(`^(?i:basic|bearer|token|digest|negotiate|apikey) +`)
	// variable matches a value that a script fills in as it runs.
	variable = lazy(`^["']*(?:\$\{?[A-Za-z_]\w*\}?["']*$|%s$|\$\(|\x60)`)
	prose    = lazy(`^[A-Za-z]+[,:]? +[A-Za-z]`)
	userinfo = lazy(`://[^/\s]+@`)
	// opaque matches what is a credential by its look. The first two forms are
	// long names, which it matches only so that the others do not.
	opaque = lazy(`arn:[\w:/+=,.@-]+|[[:xdigit:]]{32}\.\w+\.[\w-]+\.eks\.` +
		`|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?` +
		`|eyJ[\w-]{8,}[\w.-]*` +
		`|\b(?:k8s-aws-v1\.|sha256~|ya29\.|hv[sb]\.|gh[opsu]_|github_pat_|glpat-)[\w.-]{6,}` +
		`|[A-Za-z0-9+]{32,}[\w+/=]*`)
	longRun = lazy(`:?[\w+/=-]{32,}`)
)

// isSecretName reports whether a flag, variable, key or header holds a credential.
func isSecretName(name string) bool {
	if strings.ContainsAny(name, " /:") || name == strings.ToUpper(name) && Harmless(name) {
		return false
	}
	name = "-" + strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	return hasSuffix(strings.TrimSuffix(name, "-data"),
		"secret", "secret-id", "password", "passwd", "pass", "passphrase", "token", "key", "credential", "credentials",
		"authorization", "cookie", "-signature", "-sig", "-pin", "-jwt", "-otp")
}

// isLogin reports whether a flag's value is a user with a password, as curl takes it.
func isLogin(flag, value string) bool {
	takesLogin := slices.Contains([]string{"-u", "--user", "--proxy-user"}, flag)
	return takesLogin && strings.Count(value, ":") == 1
}

// A scrubber hides secrets, and remembers those that a name or a flag gave away.
type scrubber struct{ found []string }

func (s *scrubber) hide(value string) string {
	s.found = append(s.found, value)
	return Hidden
}

func (s *scrubber) args(args []string) []string {
	out := slices.Clone(args)
	var flag string // the argument before, if it waits for a value
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case flag != "" && !strings.HasPrefix(arg, "--") && (isSecretName(flag) || isLogin(flag, arg)):
			out[i] = s.hide(arg)
		case joined && value != "" && (isSecretName(name) || isLogin(name, value)) && !isScript(name, value):
			out[i] = name + "=" + s.hide(value)
		default:
			out[i] = s.text(arg)
		}
		flag = ""
		if strings.HasPrefix(arg, "-") && !joined {
			flag = arg
		}
	}
	return out
}

// isScript tells a script that begins with TOKEN=$(command) from a variable's value.
func isScript(name, value string) bool {
	return !strings.HasPrefix(name, "-") && strings.HasPrefix(strings.TrimPrefix(value, `"`), "$(")
}

func (s *scrubber) text(text string) string {
	text = userinfo().ReplaceAllLiteralString(s.labelled(text), "://"+Hidden+"@")
	return opaque().ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "arn:") || strings.HasSuffix(match, ".eks.") {
			return match
		}
		return Hidden
	})
}

// labelled hides each value that the name before it gives away.
func (s *scrubber) labelled(text string) string {
	var b strings.Builder
	done := 0
	for _, m := range label().FindAllStringSubmatchIndex(text, -1) {
		if m[0] < done {
			continue
		}
		inQuery := m[0] > 0 && (text[m[0]-1] == '?' || text[m[0]-1] == '&')
		start, end := secretAfter(text[m[2]:m[3]], text[m[4]:m[5]], text[m[1]:], inQuery)
		if start < end {
			b.WriteString(text[done : m[1]+start])
			b.WriteString(s.hide(text[m[1]+start : m[1]+end]))
			done = m[1] + end
		}
	}
	return b.String() + text[done:]
}

// secretAfter returns the place of the secret at the start of rest, which follows
// a name and a separator. The place is empty if there is none.
func secretAfter(name, separator, rest string, inQuery bool) (start, end int) {
	isFlag := strings.HasPrefix(name, "-")
	isPair := strings.ContainsAny(separator, ":=")
	isBearer := strings.EqualFold(name, "bearer")
	isNamed := (isFlag || isPair) && isSecretName(name)
	if !isNamed && !isBearer && !isLogin(name, ":") {
		return 0, 0
	}
	start, end = firstWord(rest, inQuery)
	value := rest[start:end]
	switch {
	case start == 0 && scheme().MatchString(rest) && strings.EqualFold(name, "authorization"):
		skip := len(scheme().FindString(rest))
		start, end = secretAfter("bearer", " ", rest[skip:], false)
		return skip + start, skip + end
	case isLogin(name, ":") && !isLogin(name, value),
		isBearer && strings.EqualFold(value, "token"),
		start == 0 && !isPair && strings.HasPrefix(value, "--"),
		start == 0 && strings.Contains(separator, ": ") && prose().MatchString(rest), // "no token: access denied"
		!strings.HasPrefix(rest, "'") && variable().MatchString(value):
		return 0, 0
	}
	return start, end
}

// firstWord returns the place of the word that s starts with, inside any quotes.
func firstWord(s string, inQuery bool) (start, end int) {
	for _, quote := range []string{`'\''`, `\"`, `"`, `'`} {
		if strings.HasPrefix(s, quote) {
			return len(quote), closingQuote(s, quote)
		}
	}
	if strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[") {
		return 0, 0 // a structure, whose keys are judged one by one
	}
	for end < len(s) && !strings.ContainsRune(" \t\r\n\"'", rune(s[end])) && (!inQuery || s[end] != '&') {
		if s[end] == '\\' && end+1 < len(s) {
			if s[end+1] == '"' {
				break
			}
			end++
		}
		end++
	}
	word := strings.TrimRight(s[:end], ",;")
	if !strings.Contains(word, "(") {
		word = strings.TrimRight(word, ")")
	}
	return 0, len(word)
}

// closingQuote returns where the quote that s starts with ends, or the end of s.
func closingQuote(s, quote string) int {
	for at := len(quote); at < len(s); at++ {
		switch {
		case quote == "'" && strings.HasPrefix(s[at:], `'\''`):
			at += 3
		case strings.HasPrefix(s[at:], quote):
			return at
		case quote == `"` && s[at] == '\\':
			at++
		}
	}
	return len(s)
}

// hideBase64 hides long runs of mixed case that slashes or dashes break up, such
// as an AWS secret key. It can mistake a name for one, so it is only for messages.
func hideBase64(text string) string {
	return longRun().ReplaceAllStringFunc(text, func(run string) string {
		var upper, lower int
		for _, r := range run {
			if unicode.IsUpper(r) {
				upper++
			} else if unicode.IsLower(r) {
				lower++
			}
		}
		inPathOrARN := run[0] == ':' || run[0] == '/' && strings.Count(run, "/") > 2
		if inPathOrARN || min(upper, lower) < len(run)/5 || !strings.ContainsAny(run, "0123456789") {
			return run
		}
		return Hidden
	})
}
