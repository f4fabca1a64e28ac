package kubeconfig

import (
	"bytes"
	"slices"

	"kcm/internal/kubeconfig/yamledit"
)

// Lists are the keys of the three lists of entries.
var Lists = []string{"clusters", "contexts", "users"}

// Ignored returns the first line of content that kubectl passes over in silence,
// and why, or 0.
func Ignored(doc *yamledit.Doc) (line int, cause string) {
	root := doc.Root()
	for key, value := range root.Pairs() {
		if slices.Contains(Lists, key.Text()) && root.Get(key.Text()) != value {
			return key.Line(), key.Text() + " appears twice, as when files are joined by cat, and kubectl reads only the last"
		}
	}
	if line, _ := LaterDocuments(doc); line > 0 {
		return line, "a second YAML document starts here, and kubectl reads only the first"
	}
	return 0, ""
}

// LaterDocuments returns the line where content follows the first document, and
// the text from there on, or 0.
func LaterDocuments(doc *yamledit.Doc) (int, []byte) {
	head, rest := doc.Split()
	at, start := 0, -1
	for line := range bytes.Lines(rest) {
		text := bytes.TrimSpace(line)
		marker := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
		if marker {
			text = bytes.TrimSpace(text[3:])
		}
		content := len(text) > 0 && text[0] != '#'
		if start < 0 && (marker || content) {
			start = at
		}
		if content {
			return 1 + bytes.Count(head, []byte("\n")) + bytes.Count(rest[:start], []byte("\n")), rest[start:]
		}
		at += len(line)
	}
	return 0, nil
}

// Parts cuts a file at each further document, and wherever a top-level key comes
// again, so that files which were joined by cat come apart. An ordinary file is
// its only part.
func Parts(data []byte) [][]byte {
	var parts [][]byte
	for {
		doc, err := yamledit.Parse(data)
		if err != nil {
			return append(parts, data)
		}
		if line, _ := Ignored(doc); line == 0 {
			return append(parts, data)
		}
		text, _ := yamledit.Text(data)
		_, later := LaterDocuments(doc)
		parts = append(parts, cutAtRepeats(doc, text[:len(text)-len(later)])...)
		if data = bytes.TrimPrefix(later, []byte("...")); len(data) == 0 {
			return parts
		}
		if len(parts) > maxParts {
			return append(parts, data)
		}
	}
}

// maxParts bounds the work on a file of nothing but document markers.
const maxParts = 10_000

func cutAtRepeats(doc *yamledit.Doc, text []byte) [][]byte {
	var starts []int
	seen := map[string]bool{}
	for key := range doc.Root().Pairs() {
		if seen[key.Text()] {
			starts = append(starts, key.Line())
			clear(seen)
		}
		seen[key.Text()] = true
	}
	var parts [][]byte
	number, from, at := 0, 0, 0
	for line := range bytes.Lines(text) {
		if number++; len(starts) > 0 && number == starts[0] {
			parts, from, starts = append(parts, text[from:at]), at, starts[1:]
		}
		at += len(line)
	}
	return append(parts, text[from:])
}

// OnlyEntries reports whether a part holds nothing but a kubeconfig's usual keys,
// so that taking its entries leaves nothing behind.
func OnlyEntries(part []byte) bool {
	doc, err := yamledit.Parse(part)
	if err != nil {
		return false
	}
	for key := range doc.Root().Pairs() {
		if !slices.Contains(Lists, key.Text()) && !slices.Contains([]string{"apiVersion", "kind", "current-context", "preferences"}, key.Text()) {
			return false
		}
	}
	return true
}
