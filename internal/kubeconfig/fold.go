package kubeconfig

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// A Folded is a file in which runs of entries have each given way to a comment, as
// in an editor, so that the rest is quick to parse and edit.
type Folded struct {
	Text []byte
	// Hidden holds, for each list, the names of the entries that are folded away.
	Hidden map[string][]string

	folds []fold
}

type fold struct{ comment, text []byte }

// chunksOf returns nil for a file that is unreadable or is read whole.
func chunksOf(data []byte) []loadedChunk {
	if l := remembered(data); l != nil {
		return l.chunks
	}
	if cut(data) == nil {
		return nil
	}
	l, err := load("", data)
	if err != nil {
		return nil
	}
	return l.chunks
}

func (c loadedChunk) names() []string {
	return slices.Concat(
		slices.Collect(maps.Keys(c.config.Clusters)),
		slices.Collect(maps.Keys(c.config.Contexts)),
		slices.Collect(maps.Keys(c.config.AuthInfos)))
}

// Fold hides entries that are not needed. Each list keeps its first and last entries,
// and some that are not needed, so an edit finds the layout and the end of the whole file.
func Fold(data []byte, needed func(list, name string) bool) Folded {
	chunks, hidden, sampled := chunksOf(data), map[string][]string{}, map[string]bool{}
	f := foldChunks(data, chunks, func(i int) bool {
		c, names := chunks[i], chunks[i].names()
		isLast := i+1 == len(chunks) || chunks[i+1].key != c.key
		if isLast || slices.ContainsFunc(names, func(name string) bool { return needed(c.key, name) }) {
			return false
		}
		if !sampled[c.key] {
			sampled[c.key] = true
			return false
		}
		hidden[c.key] = append(hidden[c.key], names...)
		return true
	})
	f.Hidden = hidden
	return f
}

func foldChunks(data []byte, chunks []loadedChunk, hide func(i int) bool) Folded {
	if chunks == nil {
		return Folded{Text: data}
	}
	var f Folded
	for i, c := range chunks {
		text := data[c.start:c.end]
		if c.entries == 0 || !hide(i) {
			f.Text = append(f.Text, text...)
			continue
		}
		// An edit may remove the line break before an entry, so that stays in sight.
		body := bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
		comment := fmt.Appendf(nil, "#%016x%016x", c.sum.Hi, c.sum.Lo)
		f.Text = append(append(f.Text, comment...), text[len(body):]...)
		f.folds = append(f.folds, fold{comment, body})
	}
	return f
}

// Unfold puts the hidden entries back into an edited Text. Like any edit, the result
// must be checked.
func (f Folded) Unfold(edited []byte) []byte {
	var pieces [][]byte
	for _, fold := range f.folds {
		before, after, _ := bytes.Cut(edited, fold.comment)
		pieces, edited = append(pieces, before, fold.text), after
	}
	return slices.Concat(append(pieces, edited)...)
}

// foldShared hides the runs of entries that two files have in common.
func foldShared(a, b []byte) (foldedA, foldedB []byte) {
	fold := func(data []byte, own, others []loadedChunk) []byte {
		shared := map[xxh3.Uint128]bool{}
		for _, c := range others {
			shared[c.sum] = true
		}
		return foldChunks(data, own, func(i int) bool { return shared[own[i].sum] }).Text
	}
	chunksA, chunksB := chunksOf(a), chunksOf(b)
	return fold(a, chunksA, chunksB), fold(b, chunksB, chunksA)
}
