package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/columns"
	"kcm/internal/text/hint"
)

// print writes a result. A full disk behind a redirection is a failure.
func print(s string) error {
	_, err := os.Stdout.WriteString(s)
	return err
}

// printLines writes each name on a line of its own.
func printLines(names ...string) error {
	var b strings.Builder
	for _, name := range names {
		b.WriteString(text.Safe(name) + "\n")
	}
	return print(b.String())
}

func printJSON(value any) error {
	var b strings.Builder
	out := json.NewEncoder(&b)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	if err := out.Encode(value); err != nil {
		return err
	}
	return print(text.SafeJSON(b.String()))
}

// toYAML encodes a value. The YAML library leaves some characters that steer a
// terminal as they are, so a value that holds one comes as JSON, which is YAML too.
func toYAML(value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	if safe := text.SafeJSON(string(data)); safe != string(data) {
		return []byte(safe + "\n"), nil
	}
	return yaml.JSONToYAML(data)
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// message signs a line for standard error. On a terminal, it wraps it.
func message(line string) string { return columns.Wrap("kcm: "+line, widthOf(os.Stderr), "     ") }

// say writes a line that is not a result.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, message(text.Safe(fmt.Sprintf(format, args...))))
}

// tell writes an error or a warning, and its remedy if there is one.
func tell(kind, lines, remedy string) {
	colour := yellow
	if kind == "error" {
		colour = red
	}
	for line := range strings.SplitSeq(lines, "\n") {
		fmt.Fprintln(os.Stderr, message(painter(os.Stderr)(colour, kind+":")+" "+text.Safe(line)))
	}
	if remedy != "" {
		say("hint: %s", remedy)
	}
}

// warn reports an error, if there is one, that does not stop the command.
func warn(err error) {
	if err != nil {
		tell("warning", err.Error(), hint.Of(err))
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// A colour is one of the terminal's own. None carries meaning alone.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// painter colours text for f, if that is a terminal which wants it.
func painter(f *os.File) func(colour, string) string {
	wanted := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(f)
	return func(c colour, s string) string {
		if !wanted || c == plain || s == "" {
			return s
		}
		return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
	}
}

// wrapped returns a line of a result. On a terminal, it wraps it.
func wrapped(line string) string { return columns.Wrap(line, widthOf(os.Stdout), "    ") + "\n" }

// printDiff writes a diff, in which secrets are already hidden.
func printDiff(diff string) error {
	var b strings.Builder
	paint := painter(os.Stdout)
	for line := range strings.Lines(diff) {
		b.WriteString(paint(map[byte]colour{'+': green, '-': red, '@': cyan}[line[0]], strings.TrimSuffix(line, "\n")) + "\n")
	}
	return print(b.String())
}

// diffOfLines shows lines that are added to a place, or taken from it. The lines around
// them are left out, since they may hold keys.
func diffOfLines(place, sign, lines string) string {
	diff := "@@ " + text.Safe(place) + " @@\n"
	for line := range strings.Lines(lines) {
		diff += sign + text.Safe(strings.TrimSuffix(line, "\n")) + "\n"
	}
	return diff
}

// short writes a path under the home folder with "~".
func short(path string) string {
	if rest, ok := strings.CutPrefix(path, xdg.Home()+string(os.PathSeparator)); ok {
		return "~" + string(os.PathSeparator) + rest
	}
	return path
}
