package kubeconfig

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig/yamledit"
)

// Faultless reports whether data is a large file of which kubectl reads every entry.
// It spares parsing the file whole to look for faults. False says nothing.
func Faultless(data []byte) bool { return chunksOf(data) != nil }

// A section is a part of a file that can be parsed by itself.
type section struct {
	// text starts with lead bytes that are not from the file: the line of a list's key.
	text []byte
	lead int
	// shift turns a line number in text into one in the file.
	shift int
}

// sections yields a [Faultless] file piece by piece, or any other file whole.
func sections(data []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		chunks, lines := chunksOf(data), 0
		if chunks == nil {
			yield(section{text: data})
		}
		for _, c := range chunks {
			s := section{text: data[c.start:c.end], shift: lines}
			lines += bytes.Count(s.text, []byte("\n"))
			if c.entries > 0 {
				lead := []byte(c.key + ":\n")
				s.text, s.lead, s.shift = append(lead, s.text...), len(lead), s.shift-1
			}
			if !yield(s) {
				return
			}
		}
	}
}

// Lines says on which lines of a file things start. What is not there is on line 0.
type Lines struct {
	Current int
	// Entries is by the key of the list, and then by name.
	Entries map[string]map[string]int
}

// FindLines returns the lines of the current context and of every entry.
func FindLines(data []byte) Lines {
	lines := Lines{Entries: map[string]map[string]int{}}
	for _, list := range Lists {
		lines.Entries[list] = map[string]int{}
	}
	for s := range sections(data) {
		doc, err := yamledit.Parse(s.text)
		if err != nil {
			continue
		}
		if n := doc.Root().Get("current-context"); n != nil {
			lines.Current = s.shift + n.Line()
		}
		for _, list := range Lists {
			for _, n := range doc.Root().Get(list).Elements() {
				lines.Entries[list][Name(n)] = s.shift + n.Line()
			}
		}
	}
	return lines
}

// LoadWithSlot is [Load] that also finds the place of the current context's name. The
// slot is zero if changing the name takes more than replacing those bytes.
func LoadWithSlot(path string, data []byte) (*api.Config, yamledit.Slot, error) {
	var (
		parsing sync.WaitGroup
		slot    yamledit.Slot
		name    string
	)
	whole := cut(data) == nil
	if whole {
		parsing.Go(func() { slot, name = currentSlot(data) })
	}
	config, err := Load(path, data)
	parsing.Wait()
	if err != nil {
		return nil, slot, err
	}
	if !whole {
		slot, name = currentSlot(data)
	}
	// kubectl's reading is the truth, so the slot counts only if both agree.
	if name != config.CurrentContext {
		slot = yamledit.Slot{}
	}
	return config, slot, nil
}

func currentSlot(data []byte) (slot yamledit.Slot, name string) {
	start, end := 0, len(data)
	if chunks := chunksOf(data); chunks != nil {
		i := slices.IndexFunc(chunks, func(c loadedChunk) bool { return c.key == "current-context" })
		if i < 0 {
			return slot, ""
		}
		start, end = chunks[i].start, chunks[i].end
	}
	doc, err := yamledit.Parse(data[start:end])
	if err != nil {
		return slot, ""
	}
	slot, ok := doc.Slot("current-context")
	if ok {
		slot.Start, slot.End = start+slot.Start, start+slot.End
	}
	return slot, doc.Root().Get("current-context").Text()
}
