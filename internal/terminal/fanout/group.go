package fanout

import "slices"

// A Group is the jobs that ended in the same way.
type Group struct {
	Names []string
	// Result is that of each of them, without a name. Where their messages differ,
	// Stderr is what those have in common.
	Result
}

// Fold groups the results that are identical, and the failures whose messages differ only
// in addresses, times and names. The largest group comes first, so that the odd ones out
// are what stays on the screen.
func Fold(results []Result, names Names) []Group {
	var groups []Group
	var messages [][]message // of each group
	places := map[Result][]int{}
	for _, r := range results {
		var m message
		name, key := r.Name, r
		if r.ExitCode != 0 {
			m, key.Stderr = names.message(r), ""
		}
		r.Name, key.Name = "", ""
		i := slices.IndexFunc(places[key], func(at int) bool { return m.like(messages[at][0]) })
		if i < 0 {
			places[key] = append(places[key], len(groups))
			groups, messages = append(groups, Group{[]string{name}, r}), append(messages, []message{m})
			continue
		}
		at := places[key][i]
		if groups[at].Names = append(groups[at].Names, name); r.Stderr != groups[at].Stderr {
			messages[at] = append(messages[at], m)
		}
	}
	for at, differing := range messages {
		if len(differing) > 1 {
			groups[at].Stderr = shared(differing)
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return len(b.Names) - len(a.Names) })
	return groups
}
