package xdg

import (
	"os"
	"runtime"
	"strings"
)

// Expand replaces $NAME, ${NAME}, on Windows %NAME%, and then a leading "~/". A
// variable that is not set stays as it is written.
func Expand(path string) string {
	var expanded strings.Builder
	for path != "" {
		name, length := variableAt(path)
		value, set := os.LookupEnv(name)
		if !set {
			value = path[:length]
		}
		expanded.WriteString(value)
		path = path[length:]
	}
	path = expanded.String()
	if rest, ok := strings.CutPrefix(path, `~\`); ok && runtime.GOOS == "windows" {
		path = "~/" + rest
	}
	return ExpandHome(path)
}

// variableAt returns the variable that s begins with and its length in s, or else
// no name and 1.
func variableAt(s string) (name string, length int) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	switch {
	case strings.HasPrefix(s, "${"):
		if name, _, closed := strings.Cut(s[2:], "}"); closed {
			return name, len(name) + 3
		}
	case s[0] == '$':
		length = len(s) - len(strings.TrimLeft(s[1:], letters))
		return s[1:length], length
	case s[0] == '%' && runtime.GOOS == "windows":
		if name, _, closed := strings.Cut(s[1:], "%"); closed {
			return name, len(name) + 2
		}
	}
	return "", 1
}
