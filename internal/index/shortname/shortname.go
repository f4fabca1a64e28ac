// Package shortname shortens the names of contexts, and finds the contexts that a
// person means by a few words.
package shortname

import (
	"math/bits"
	"slices"
	"strings"

	"kcm/merge"
)

// maxParts bounds the search, which tries every choice of a name's parts.
const maxParts = 10

// IsLong reports whether a prompt or a message gains by shortening a name. Any other is clearer as it is.
func IsLong(name string) bool { return len(name) > 16 }

// parts splits a name, and puts first the part that names the cluster. That is
// the last one in an ARN and in the names that gcloud gives.
func parts(name string) []string {
	var all []string
	switch {
	case strings.HasPrefix(name, "arn:"):
		all = strings.FieldsFunc(name, func(r rune) bool { return r == ':' || r == '/' })
		all = slices.DeleteFunc(all, func(part string) bool { return slices.Contains(arnFiller, part) })
	case strings.HasPrefix(name, "gke_"):
		all = strings.Split(name, "_")[1:]
	default:
		return strings.Split(name, ".")
	}
	slices.Reverse(all)
	return all
}

// arnFiller are the words that every ARN of a cluster has.
var arnFiller = []string{"arn", "aws", "eks", "cluster"}

// Of returns the fewest parts of name that no other of the names has together,
// joined by dots. The cluster's own name is always among them. Of two forms with
// as many parts, it takes the shorter.
func Of(name string, names []string) string {
	own := parts(name)
	if len(own) == 0 || len(own) > maxParts || own[0] == "" {
		return name
	}
	// Each set of parts is a mask, in which bit i stands for own[i].
	shared := map[uint]bool{}
	for _, other := range names {
		if other != name && strings.Contains(other, own[0]) {
			shared[maskOf(own, parts(other))] = true
			// A short form must not be another context's whole name, either.
			shared[maskOf(own, strings.Split(other, "."))] = true
		}
	}
	var best uint
	for mask := uint(1); mask < 1<<len(own); mask += 2 {
		if !isWithin(mask, shared) && (best == 0 || cost(mask, own) < cost(best, own)) {
			best = mask
		}
	}
	if best == 0 {
		return name
	}
	var kept []string
	for i, part := range own {
		if best&(1<<i) != 0 {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ".")
}

func maskOf(own, other []string) (mask uint) {
	for i, part := range own {
		if slices.Contains(other, part) {
			mask |= 1 << i
		}
	}
	return mask
}

func isWithin(mask uint, sets map[uint]bool) bool {
	for set := range sets {
		if mask&^set == 0 {
			return true
		}
	}
	return false
}

// cost orders forms by their number of parts, and then by their length.
func cost(mask uint, own []string) int {
	const perPart = 1 << 20
	total := bits.OnesCount(mask) * perPart
	for i, part := range own {
		if mask&(1<<i) != 0 {
			total += len(part)
		}
	}
	return total
}

// Matching returns the names that contain part, or else the one whose short form it is.
func Matching(part string, names []string) []string {
	found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !HasWords(name, []string{part}) })
	if len(found) > 0 {
		return found
	}
	if name := Expand(part, names); name != "" {
		return []string{name}
	}
	return nil
}

// Expand returns the name whose short form is short, or "" if there is none.
func Expand(short string, names []string) string {
	cluster, _, _ := strings.Cut(short, ".")
	for _, name := range names {
		if strings.Contains(name, cluster) && hasParts(name, short) && Of(name, names) == short {
			return name
		}
	}
	return ""
}

func hasParts(name, short string) bool {
	own := parts(name)
	return !slices.ContainsFunc(strings.Split(short, "."), func(part string) bool { return !slices.Contains(own, part) })
}

// WithWords returns the names of the contexts that hold all the words, in any
// order and any case. A word can be in a name, a fact or a tag.
func WithWords(words []string, contexts []merge.Context) []string {
	var found []string
	for _, c := range contexts {
		about := []string{c.Name}
		for _, value := range c.Facts {
			about = append(about, value)
		}
		for key, value := range c.Tags {
			about = append(about, key+"="+value)
		}
		if HasWords(strings.Join(about, "\n"), words) {
			found = append(found, c.Name)
		}
	}
	return found
}

// HasWords reports whether text holds all the words, in any order and any case.
func HasWords(text string, words []string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
}
