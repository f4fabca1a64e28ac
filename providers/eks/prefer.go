package eks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kcm/internal/aws/awsauth"
	"kcm/merge"
)

// preferences returns the globs of PreferRoles, best first. A comma parts them,
// except inside braces, where it belongs to the glob.
func (p *Provider) preferences() []string {
	var globs []string
	for _, list := range p.PreferRoles {
		depth, start := 0, 0
		for i, c := range list + "," {
			switch {
			case c == '{':
				depth++
			case c == '}':
				depth--
			case c == ',' && (depth <= 0 || i == len(list)):
				globs, start = append(globs, strings.TrimSpace(list[start:i])), i+1
			}
		}
	}
	return globs
}

// byPreference sorts roles by the first glob that matches, and then by name. Those
// that none matches come last.
func (p *Provider) byPreference(roles []string) []string {
	var globs []filter
	for _, pattern := range p.preferences() {
		matches, _ := compile("--prefer-role", []string{pattern}) // Validate has compiled them.
		globs = append(globs, matches)
	}
	rank := func(role string) int {
		if i := slices.IndexFunc(globs, func(matches filter) bool { return matches(role) }); i >= 0 {
			return i
		}
		return len(globs)
	}
	return slices.SortedFunc(slices.Values(roles), func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
	})
}

// listThrough lists a region as the first target, and asks the next only for what
// that is denied. No other failure moves on, or a passing fault would hand out a
// role with more rights.
func (r *run) listThrough(ctx context.Context, targets []target, in region) merge.Listing {
	l := r.scope(targets[0], in).list(ctx)
	for _, next := range targets[1:] {
		denied := func(s merge.Skip) bool { return awsauth.Denied(s.Err) }
		if !awsauth.Denied(l.Err) && !slices.ContainsFunc(l.Skipped, denied) {
			break
		}
		// Fetched first, so that a silent portal is not taken for a silent region.
		_, err := next.id.Credentials(ctx)
		other := merge.Listing{Err: err}
		if err == nil {
			other = r.scope(next, in).list(ctx)
		}
		l = fillIn(l, other)
	}
	if len(targets) > 1 {
		l.Stale = r.superseded(l.Clusters, targets)
	}
	return l
}

// superseded returns the known contexts that reach these clusters through a role
// that lost. Another source may want them, so they are not removed.
func (r *run) superseded(clusters []merge.Cluster, targets []target) []merge.Stale {
	var stale []merge.Stale
	for _, c := range clusters {
		for _, k := range r.known {
			through := func(t target) bool { return t.access.Identity() == k.Identity }
			if k.ID == c.ID && k.Identity != c.Identity && slices.ContainsFunc(targets, through) {
				stale = append(stale, merge.Stale{ID: k.ID, Identity: k.Identity, Reason: "the role " + c.Facts["role"] + " is preferred"})
			}
		}
	}
	return stale
}

// fillIn adds to l what it was denied, from another role's listing of the scope.
func fillIn(l, other merge.Listing) merge.Listing {
	if other.Err != nil && !awsauth.Denied(other.Err) {
		l.Err, l.Complete = other.Err, false
		l.Skipped = slices.DeleteFunc(l.Skipped, func(s merge.Skip) bool { return awsauth.Denied(s.Err) })
		return l
	}
	if awsauth.Denied(l.Err) && other.Err == nil {
		l.Err, l.Complete, l.Present = nil, other.Complete, other.Present
	}
	// take reports whether other's word on a cluster counts, and drops the denial if so.
	take := func(id string) bool {
		l.Skipped = slices.DeleteFunc(l.Skipped, func(s merge.Skip) bool { return s.ID == id && awsauth.Denied(s.Err) })
		return !slices.ContainsFunc(l.Clusters, func(c merge.Cluster) bool { return c.ID == id }) &&
			!slices.ContainsFunc(l.Skipped, func(s merge.Skip) bool { return s.ID == id })
	}
	for _, c := range other.Clusters {
		if take(c.ID) {
			l.Clusters = append(l.Clusters, c)
		}
	}
	for _, s := range other.Skipped {
		if take(s.ID) {
			l.Skipped = append(l.Skipped, s)
		}
	}
	return l
}
