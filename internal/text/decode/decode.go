// Package decode is the one place where the bytes of a file, or of a program's
// output, become text.
package decode

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns a copy of data as UTF-8 without a byte order mark. Editors and shells
// on Windows write such a mark, before UTF-8 or UTF-16. Other bytes stay as they are.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // broken UTF-16 is replaced, not refused
	return text
}
