package kubeconfig

import (
	"bytes"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/decode"
)

// OnlySwitched reports whether two versions of a file are both readable and
// differ in nothing but the current context and namespaces.
func OnlySwitched(a, b []byte) bool {
	// Only among anchors does a switch change the outline.
	if cut(a) != nil && cut(b) != nil && Outline(a) != Outline(b) {
		return false
	}
	x, y := foldShared(a, b)
	x, y = withoutSwitches(x), withoutSwitches(y)
	if x == nil || y == nil || !bytes.Equal(x, y) {
		return false
	}
	_, errA := load("", a)
	_, errB := load("", b)
	return errA == nil && errB == nil
}

func withoutSwitches(data []byte) []byte {
	doc, err := yamledit.Parse(data)
	if err != nil || !doc.Root().Is(yamledit.Mapping) {
		return nil
	}
	root := doc.Edit()
	root.Delete("current-context")
	if root.Get("contexts").Is(yamledit.Sequence) {
		for _, place := range root.Edit("contexts", yamledit.Sequence).Places() {
			if place.Value().Get("context").Is(yamledit.Mapping) {
				place.Edit(yamledit.Mapping).Edit("context", yamledit.Mapping).Delete("namespace")
			}
		}
	}
	out, _ := doc.Bytes()
	return out
}

// Outline hashes a file without the values that a switch may change. It needs no
// parsing, so it is a cheap first guess at [OnlySwitched].
func Outline(data []byte) string {
	data = decode.Text(data)
	h := xxh3.New()
	for line := range bytes.Lines(data) {
		if !bytes.Contains(line, []byte("current-context")) && !bytes.Contains(line, []byte("namespace")) {
			_, _ = h.Write(bytes.TrimRight(line, ",\r\n")) // a hash cannot fail
			continue
		}
		// In JSON or flow style, one line can be the whole file.
		for pair := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || r == '{' || r == '}' || r == '\r' || r == '\n' }) {
			key, _, _ := bytes.Cut(pair, []byte(":"))
			if key := string(bytes.Trim(key, " \t\"'")); key != "current-context" && key != "namespace" {
				_, _ = h.Write(pair)
			}
		}
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Hash names a file's content, or a path.
func Hash(data []byte) string {
	sum := xxh3.Hash128(data).Bytes()
	return hex.EncodeToString(sum[:])
}

// HashPieces is [Hash] of the pieces joined.
func HashPieces(pieces [][]byte) string {
	hash := xxh3.New()
	for _, piece := range pieces {
		_, _ = hash.Write(piece) // it cannot fail
	}
	sum := hash.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}
