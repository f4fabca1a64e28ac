package program

import (
	"io"
	"strings"

	"kcm/internal/text/secret"
)

const (
	maxCopied = 1 << 20
	maxTail   = 16 << 10
)

// A transcript keeps the end of a program's standard error.
type transcript struct {
	copyTo io.Writer
	copied int
	tail   []byte
}

func (t *transcript) Write(b []byte) (int, error) {
	if t.copyTo != nil && t.copied < maxCopied {
		// A closed terminal must not fail the program.
		_, _ = t.copyTo.Write(b)
		t.copied += len(b)
	}
	t.tail = append(t.tail, b...)
	t.tail = t.tail[max(len(t.tail)-maxTail, 0):]
	return len(b), nil
}

// lastWords picks the cause from standard error. gcloud, az and Terraform begin
// it with "error" and follow it with advice; other programs end with it.
func lastWords(stderr string) string {
	var cause string
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line != "" {
			cause = line
		}
		if label, rest, _ := strings.Cut(line, ": "); strings.EqualFold(label, "error") {
			cause = rest
			break
		}
	}
	return secret.Message(cause)
}
