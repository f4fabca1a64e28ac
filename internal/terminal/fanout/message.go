package fanout

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"kcm/internal/text/columns"
)

// Names holds, for each job, the words by which a message may refer to its cluster.
type Names map[string][]string

// particulars matches what differs between two reports of one fault, besides names.
var particulars = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`[a-z][a-z0-9]*://[^\s"\\]+`,
		`\barn:[^\s"\\]+`,
		`\d+\.\d+\.\d+\.\d+(:\d+)?`,
		`\[[0-9a-f]*:[0-9a-f:]+\](:\d+)?`,
		`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		`(\d{4}[-/]\d\d[-/]\d\dT?)?\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:?\d\d)?`,
		`\d{4}[-/]\d\d[-/]\d\d`,
		`[\w.-]*[a-z][\w.-]*:\d{2,5}\b`, // a host and its port
	}, "|"))
})

// logHeader matches the date, time and process that start a log line of a Kubernetes client.
var logHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ `) })

// isRetry reports whether a line is one of the five that kubectl logs about a cluster
// that it cannot reach, before it says so in plain words.
func isRetry(line string) bool {
	return strings.Contains(line, "couldn't get current server API group list") && logHeader().MatchString(line)
}

// WithoutRetries returns a failed command's standard error less kubectl's retries,
// unless those are all of it.
func WithoutRetries(stderr string) string {
	if rest := slices.DeleteFunc(slices.Collect(strings.Lines(stderr)), isRetry); len(rest) > 0 {
		return strings.Join(rest, "")
	}
	return stderr
}

// A message is what a job wrote to standard error, as lines of words, and each line once.
type message struct {
	lines [][]string
	// names are the job's own, the longest first.
	names []string
}

func (n Names) message(r Result) message {
	m := message{names: slices.DeleteFunc(append([]string{r.Name}, n[r.Name]...), func(name string) bool { return name == "" })}
	slices.SortFunc(m.names, func(a, b string) int { return len(b) - len(a) })
	seen := map[string]bool{}
	for line := range strings.Lines(WithoutRetries(r.Stderr)) {
		if line = strings.TrimRight(logHeader().ReplaceAllString(line, ""), "\r\n"); line != "" && !seen[line] {
			seen[line], m.lines = true, append(m.lines, strings.Split(line, " "))
		}
	}
	return m
}

// mask returns a word with an ellipsis for whatever in it is particular to the job.
func (m message) mask(word string) string {
	word = particulars().ReplaceAllString(word, columns.Ellipsis)
	for _, name := range m.names {
		word = maskName(word, name)
	}
	return word
}

// maskName leaves a name that is only some letters of a longer word, as "dev" in "device".
func maskName(word, name string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	before, after, found := strings.Cut(word, name)
	if !found {
		return word
	}
	if strings.TrimRight(before, letters) == before && strings.TrimLeft(after, letters) == after {
		return before + columns.Ellipsis + maskName(after, name)
	}
	return before + name + maskName(after, name)
}

// like reports whether two messages differ only in what is particular to each job.
func (m message) like(other message) bool {
	return slices.EqualFunc(m.lines, other.lines, func(a, b []string) bool {
		return slices.EqualFunc(a, b, func(x, y string) bool { return x == y || m.mask(x) == other.mask(y) })
	})
}

// shared returns the text of messages that are alike, with an ellipsis where they differ.
func shared(messages []message) string {
	var text strings.Builder
	first := messages[0]
	for i, line := range first.lines {
		words := slices.Clone(line)
		for j, word := range line {
			if slices.ContainsFunc(messages, func(m message) bool { return m.lines[i][j] != word }) {
				words[j] = first.mask(word)
			}
		}
		text.WriteString(strings.Join(words, " ") + "\n")
	}
	return text.String()
}
