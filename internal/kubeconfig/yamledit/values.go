package yamledit

import (
	"bytes"
	"errors"
	"strings"

	"kcm/internal/text/hint"
)

// maxValues is twice what a kubeconfig of the largest size holds, if a sync wrote it.
const maxValues = 4_000_000

// CheckValues refuses YAML or JSON of so many short values that a parser would work
// on it for minutes. It counts lines and commas, also those inside quotes.
func CheckValues(src []byte) error {
	if bytes.Count(src, []byte("\n"))+bytes.Count(src, []byte(",")) > maxValues {
		return hint.With(errors.New("it has more than 4 million lines and commas"), "check that this is the input you meant")
	}
	return nil
}

// lengthInJSON is about what a value takes in JSON, through which kubectl reads YAML.
func lengthInJSON(value string) int {
	escaped := strings.Count(value, "<") + strings.Count(value, ">") + strings.Count(value, "&")
	return len(value) + escaped*len("u003c")
}
