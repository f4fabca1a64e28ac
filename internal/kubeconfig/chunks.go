package kubeconfig

import (
	"bytes"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// clientcmd needs some twenty times a file's size in memory, and most changes touch a
// few entries of thousands. So a file in plain block style is cut into chunks, which
// are loaded and edited one by one.
//
// A cut is made only before a top-level key or an entry of a top-level list. Such a
// line could also be the inside of a quoted or bracketed value, but then the chunk
// before it does not parse, and the file is loaded whole. Without aliases, nothing
// else in YAML reaches across a cut.

// Tests lower these, so that small files are cut too.
var (
	smallestToCut   = 16 << 10
	entriesPerChunk = uint64(32)
)

const largestChunk = 256 << 10

// A chunk is a top-level key with its value, or a run of a list's entries.
type chunk struct {
	key        string
	entries    int // 0 for a key; a list's key is a chunk of its own
	start, end int
}

// cut returns the chunks that make up data, or nil if it has to be read whole.
func cut(data []byte) []chunk {
	if len(data) < smallestToCut || mayHaveAliases(data) || hasRareLineBreaks(data) {
		return nil
	}
	c := cutter{data: data, dash: -1}
	for line := range bytes.Lines(data) {
		if !c.take(line) {
			return nil
		}
		c.at += len(line)
	}
	if len(c.chunks) > 0 {
		c.last().end = len(data)
	}
	return c.chunks
}

func mayHaveAliases(data []byte) bool {
	if bytes.IndexByte(data, '*') < 0 {
		return false
	}
	for before := range bytes.SplitAfterSeq(data, []byte("&")) {
		// In the middle of a word, as in a URL, it starts no anchor.
		before, found := bytes.CutSuffix(before, []byte("&"))
		if found && (len(before) == 0 || !isAlphanumeric(before[len(before)-1])) {
			return true
		}
	}
	return false
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// hasRareLineBreaks looks for what YAML takes for the end of a line, and [bytes.Lines] does not.
func hasRareLineBreaks(data []byte) bool {
	return bytes.Count(data, []byte("\r")) != bytes.Count(data, []byte("\r\n")) ||
		bytes.Contains(data, []byte("\u0085")) || bytes.Contains(data, []byte("\u2028")) || bytes.Contains(data, []byte("\u2029"))
}

type cutter struct {
	data   []byte
	chunks []chunk
	at     int  // the start of the line
	inList bool // the last key is that of a list, and has nothing after it
	dash   int  // the column of that list's dashes, or -1 before the first
	entry  int  // the start of the last entry
}

func (c *cutter) last() *chunk { return &c.chunks[len(c.chunks)-1] }

func (c *cutter) begin(key string, entries int) {
	start := 0
	if len(c.chunks) > 0 {
		start, c.last().end = c.at, c.at
	}
	c.chunks = append(c.chunks, chunk{key: key, entries: entries, start: start})
}

// take reports false for a line whose place in the file's structure is not plain to see.
func (c *cutter) take(line []byte) bool {
	line = bytes.TrimRight(line, " \r\n")
	body := bytes.TrimLeft(line, " ")
	indent := len(line) - len(body)
	isEntry := string(body) == "-" || bytes.HasPrefix(body, []byte("- "))
	switch {
	case len(body) == 0 || body[0] == '#':
		return true
	case len(c.chunks) == 0 && string(line) == "---":
		return c.at == 0
	case indent == 0 && !isEntry:
		return c.takeKey(string(line))
	case !c.inList:
		return len(c.chunks) > 0
	case isEntry && (c.dash < 0 || indent == c.dash):
		c.dash = indent
		c.takeEntry()
		return true
	}
	return c.dash >= 0 && indent > c.dash
}

func (c *cutter) takeKey(line string) bool {
	key, value, found := strings.Cut(line, ":")
	isList := slices.Contains(Lists, key)
	known := isList || slices.Contains([]string{"apiVersion", "kind", "current-context", "preferences", "extensions"}, key)
	repeated := slices.ContainsFunc(c.chunks, func(other chunk) bool { return other.key == key })
	if !found || !known || repeated || value != "" && value[0] != ' ' {
		return false
	}
	value = strings.TrimLeft(value, " ")
	c.inList, c.dash = isList && (value == "" || value[0] == '#'), -1
	c.begin(key, 0)
	return true
}

// takeEntry lets the entry before decide on a cut, so that an edit moves no cut far from it.
func (c *cutter) takeEntry() {
	last := c.last()
	if last.entries == 0 || c.at-last.start > largestChunk || xxh3.Hash(c.data[c.entry:c.at])%entriesPerChunk == 0 {
		c.begin(last.key, 1)
	} else {
		last.entries++
	}
	c.entry = c.at
}
