package kubeconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// EachPart is the one way to read a kubeconfig that comes from elsewhere: to
// import, to sync, or from a plugin. kubectl would read only some of several that
// were joined, by "---" or by cat. EachPart gives every one of them to load,
// and makes the line of an [Unreadable] error that of the whole input. Of a large
// part, root has the keys but not the entries.
func EachPart(path string, data []byte, load func(part []byte, root *yamledit.Node) error) error {
	if err := yamledit.CheckValues(data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	linesBefore := 0
	for _, part := range Parts(data) {
		err := loadPart(path, part, load)
		if unreadable, ok := errors.AsType[*Unreadable](err); ok && unreadable.Line > 0 {
			unreadable.Line += linesBefore
		}
		if err != nil {
			return err
		}
		linesBefore += bytes.Count(part, []byte("\n"))
	}
	return nil
}

func loadPart(path string, part []byte, load func([]byte, *yamledit.Node) error) error {
	if Faultless(part) {
		return loadLargePart(path, part, load)
	}
	doc, err := yamledit.Parse(part)
	if err != nil && json.Valid(part) {
		part = respell(part)
		doc, err = yamledit.Parse(part)
	}
	if err != nil {
		return load(part, nil) // kubectl has the last word on what can be read
	}
	if line, _ := Ignored(doc); line > 0 {
		return hint.With(&Unreadable{path, Problem{Cause: "too many kubeconfigs are joined here"}}, "split them over several files")
	}
	if p, ok := Pasted(doc.Root()); ok {
		return hint.With(&Unreadable{path, p}, "%s", p.Remedy)
	}
	return load(part, doc.Root())
}

func loadLargePart(path string, part []byte, load func([]byte, *yamledit.Node) error) error {
	for s := range sections(part) {
		doc, err := yamledit.Parse(s.text)
		if err != nil {
			continue
		}
		if p, ok := Pasted(doc.Root()); ok {
			p.Line += s.shift
			return hint.With(&Unreadable{path, p}, "%s", p.Remedy)
		}
	}
	keys, err := yamledit.Parse(foldChunks(part, chunksOf(part), func(int) bool { return true }).Text)
	if err != nil {
		return load(part, nil)
	}
	return load(part, keys.Root())
}

// respell writes JSON again without the pairs of escapes that Python and others use
// for an emoji. YAML, and so kubectl, cannot read those.
func respell(data []byte) []byte {
	var value any
	if json.Unmarshal(data, &value) != nil {
		return data
	}
	plain, _ := json.Marshal(value) // what was decoded can be encoded
	return []byte(text.SafeJSON(string(plain)))
}

// StartsDocument reports whether a later part is set off from the one before it
// by "---". Where it is not, the cut between the two is a guess.
func StartsDocument(part []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(part), []byte("---")) }

// Parts cuts a file at each further document, and wherever a top-level key comes
// again, so that files which were joined by cat come apart. An ordinary file is
// its only part.
func Parts(data []byte) [][]byte {
	if Faultless(data) {
		return [][]byte{data}
	}
	var parts [][]byte
	for {
		doc, err := yamledit.Parse(data)
		if err != nil {
			return append(parts, data)
		}
		if line, _ := Ignored(doc); line == 0 {
			return append(parts, data)
		}
		text := decode.Text(data)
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
