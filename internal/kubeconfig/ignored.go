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
