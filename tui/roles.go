package tui

import (
	"slices"
	"strings"

	"kcm/internal/index/selector"
	"kcm/merge"
)

// A cluster is several contexts that share a row: one cluster, through several roles.
type cluster struct {
	size int
	// matching are those that the filter lets through, the best first.
	matching []*item
	// stepped is the one that the user last stepped to, or nil.
	stepped *item
}

// A clusterID tells synced clusters apart.
type clusterID struct{ provider, id string }

func idOf(c *merge.Context) clusterID { return clusterID{c.Provider, c.ID} }

// groupByCluster joins the items of each synced cluster, and returns how many rows that leaves.
func groupByCluster(items []item) (rows int) {
	first := make(map[clusterID]*item, len(items))
	for i := range items {
		it := &items[i]
		other := first[idOf(it.context)]
		if other == nil || it.context.ID == "" {
			first[idOf(it.context)] = it
			rows++
			continue
		}
		if other.cluster == nil {
			other.cluster = &cluster{size: 1}
		}
		it.cluster = other.cluster
		it.cluster.size++
	}
	return rows
}

// putReadersFirst moves a role that seems only to read to the place of its cluster's
// first context. By name alone, every row would start on "Admin".
func putReadersFirst(contexts []*merge.Context) {
	first := make(map[clusterID]int, len(contexts))
	for i, c := range contexts {
		at, seen := first[idOf(c)]
		switch {
		case !seen:
			first[idOf(c)] = i
		case c.ID != "" && onlyReads(c) && !onlyReads(contexts[at]):
			contexts[at], contexts[i] = c, contexts[at]
		}
	}
}

func onlyReads(c *merge.Context) bool {
	role := strings.ToLower(selector.Role(c) + " " + c.Facts["profile"])
	return (strings.Contains(role, "read") || strings.Contains(role, "view")) && !strings.Contains(role, "write")
}

// onePerCluster keeps each cluster's best match, or in its place the role that the
// user stepped to, unless the query is the name of another.
func onePerCluster(matches []*item, q query) []*item {
	for _, it := range matches {
		if it.cluster != nil {
			it.cluster.matching = it.cluster.matching[:0]
		}
	}
	rows := matches[:0]
	for _, it := range matches {
		if it.cluster == nil || len(it.cluster.matching) == 0 {
			rows = append(rows, it)
		}
		if it.cluster != nil {
			it.cluster.matching = append(it.cluster.matching, it)
		}
	}
	for i, it := range rows {
		if it.cluster == nil || !slices.Contains(it.cluster.matching, it.cluster.stepped) {
			continue
		}
		if best, _ := q.rank(it); best.tier > sameButForCase {
			rows[i] = it.cluster.stepped
		}
	}
	return rows
}

// otherRoles counts the contexts that match the filter and hide behind this one.
func (it *item) otherRoles() int {
	if it.cluster == nil {
		return 0
	}
	return len(it.cluster.matching) - 1
}

// nextRole shows the next of the matching contexts in the row under the cursor.
func (p *contextPage) nextRole() {
	it := p.selected()
	if it == nil || it.cluster == nil {
		return
	}
	roles := it.cluster.matching
	it.cluster.stepped = roles[(slices.Index(roles, it)+1)%len(roles)]
	p.shown[p.cursor] = it.cluster.stepped
}
