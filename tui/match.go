package tui

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sahilm/fuzzy"
)

// A query is the filter's text, prepared for one list. Every word must match.
type query struct {
	whole, folded string
	words         []word
	// conditions choose items, and play no part in ranking them.
	conditions []condition
}

// A word matches wherever it occurs. Only if it occurs in no item is it loose,
// and taken as an abbreviation of a name: so "prod" never lists
// "preview-old", yet "pyeu" finds "payments-eu".
type word struct {
	text  string
	loose bool
}

func newQuery(s string, items []item) query {
	q := query{whole: strings.TrimSpace(s)}
	q.folded = fold(q.whole)
	for _, typed := range splitQuery(q.whole) {
		if c := newCondition(typed, items); c != nil {
			q.conditions = append(q.conditions, c)
			continue
		}
		text := fold(typed)
		w := word{text, true}
		for i := 0; i < len(items) && w.loose; i++ {
			w.loose = !strings.Contains(items[i].foldedName, text) && !strings.Contains(items[i].foldedFacts, text)
		}
		q.words = append(q.words, w)
	}
	return q
}

// How a name compares with the whole query, best first.
const (
	sameName = iota
	sameAlias
	sameButForCase
	sameCluster // the name is the query, a dot, and more
	namePrefix
	otherName
)

// A rank orders matches: by tier, then by cost, lowest first.
type rank struct{ tier, cost int }

func (q query) rank(it *item) (rank, bool) {
	if it.name == q.whole && q.whole != "" {
		return rank{tier: sameName}, true // even if it reads as a condition
	}
	for _, holds := range q.conditions {
		if !holds(it) {
			return rank{}, false
		}
	}
	r := rank{tier: otherName}
	for _, w := range q.words {
		cost, ok := w.cost(it)
		if !ok {
			return rank{}, false
		}
		r.cost += cost
	}
	switch rest, ok := strings.CutPrefix(it.foldedName, q.folded); {
	case slices.Contains(it.aliases, q.folded):
		r.tier = sameAlias
	case !ok || len(q.words) == 0:
	case rest == "":
		r.tier = sameButForCase
	case rest[0] == '.':
		r.tier = sameCluster
	default:
		r.tier = namePrefix
	}
	return r, true
}

// cost prefers a whole word to the start of one and that to the inside of one,
// so that "prod" puts a cluster tagged "env=prod" before "nonprod". Between
// equals it prefers the name, and most of all its start.
func (w word) cost(it *item) (int, bool) {
	if w.loose {
		at := abbreviates(w.text, it.foldedName)
		if at == nil {
			return 0, false
		}
		return looseCost(at, it.foldedName), true
	}
	const step = 3
	inName, inFacts := fit(it.foldedName, w.text), fit(it.foldedFacts, w.text)
	cost := min(inName*step+1, inFacts*step+2)
	if inName <= inFacts && strings.HasPrefix(it.foldedName, w.text) {
		cost--
	}
	return cost, min(inName, inFacts) != absent
}

// How a word occurs in a text, best first.
const (
	wholeWord = iota
	wordStart
	insideWord
	absent
)

func fit(s, text string) int {
	best := absent
	for from := 0; best != wholeWord; {
		i := strings.Index(s[from:], text)
		if i < 0 {
			break
		}
		i += from
		from = i + 1
		after, _ := utf8.DecodeRuneInString(s[i+len(text):])
		switch {
		case !startsWord(s, i):
			best = min(best, insideWord)
		case separates(after):
			best = wholeWord
		default:
			best = min(best, wordStart)
		}
	}
	return best
}

// abbreviates returns where the letters of text are in name, or nil.
func abbreviates(text, name string) []int {
	// Most names fail this test, which is far cheaper than the library's search.
	rest := name
	for _, r := range text {
		i := strings.IndexRune(rest, r)
		if i < 0 {
			return nil
		}
		rest = rest[i+utf8.RuneLen(r):]
	}
	if found := fuzzy.FindNoSort(text, []string{name}); len(found) > 0 {
		return found[0].MatchedIndexes
	}
	return nil
}

// looseCost counts the jumps in an abbreviation. One that lands on the start of
// a word is the cheaper.
func looseCost(at []int, name string) int {
	cost, next := 0, 0
	for _, i := range at {
		switch {
		case i == next:
		case startsWord(name, i):
			cost++
		default:
			cost += 3
		}
		_, n := utf8.DecodeRuneInString(name[i:])
		next = i + n
	}
	return cost
}

// marks says which bytes of s to highlight, or returns nil for none.
func (q query) marks(s string, isName bool) []bool {
	if len(q.words) == 0 {
		return nil
	}
	var marks []bool
	mark := func(from, n int) {
		if marks == nil {
			marks = make([]bool, len(s))
		}
		for i := range n {
			marks[from+i] = true
		}
	}
	folded := fold(s)
	for _, w := range q.words {
		if w.loose {
			if isName {
				for _, i := range abbreviates(w.text, folded) {
					_, n := utf8.DecodeRuneInString(folded[i:])
					mark(i, n)
				}
			}
			continue
		}
		// Where the word starts a word, its other occurrences are chance.
		anywhere := fit(folded, w.text) == insideWord
		for i := range folded {
			if strings.HasPrefix(folded[i:], w.text) && (anywhere || startsWord(folded, i)) {
				mark(i, len(w.text))
			}
		}
	}
	return marks
}

func startsWord(s string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	return separates(before)
}

// separates is also true of the rune that decoding an empty string gives.
func separates(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// fold lowers the case of s and keeps every byte offset, so that a match in the
// result can be highlighted in s, which must be valid UTF-8.
func fold(s string) string {
	if utf8.RuneCountInString(s) == len(s) {
		return strings.ToLower(s) // much faster, and safe for ASCII
	}
	return strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(r); utf8.RuneLen(lower) == utf8.RuneLen(r) {
			return lower
		}
		return r
	}, s)
}
