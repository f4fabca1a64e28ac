package fanout

import "slices"

// A Group is the jobs that ended with the same code and the same output.
type Group struct {
	Names []string
	// Result is that of each of them, without a name.
	Result
}

// Fold groups results. The largest group comes first, so that the odd ones out
// are what stays on the screen.
func Fold(results []Result) []Group {
	var groups []Group
	places := map[Result]int{}
	for _, r := range results {
		name := r.Name
		r.Name = ""
		at, known := places[r]
		if !known {
			at = len(groups)
			places[r] = at
			groups = append(groups, Group{Result: r})
		}
		groups[at].Names = append(groups[at].Names, name)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return len(b.Names) - len(a.Names) })
	return groups
}
