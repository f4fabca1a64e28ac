package doctor

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text"
	"kcm/merge"
)

// Leftovers are entries that cannot work or that nothing uses. One may still hold
// the only copy of a credential, so [Fix] removes only those that it is given.
type Leftovers struct {
	// Contexts name a cluster or a user that does not exist.
	Contexts []string
	// Clusters and Users are those that no context names.
	Clusters, Users []string
}

// A leftoverKind is one of the lists of [Leftovers].
type leftoverKind struct {
	noun  string
	names []string
}

func (l Leftovers) kinds() []leftoverKind {
	all := []leftoverKind{{"dangling context", l.Contexts}, {"unused cluster", l.Clusters}, {"unused user", l.Users}}
	return slices.DeleteFunc(all, func(k leftoverKind) bool { return len(k.names) == 0 })
}

// Empty reports whether there are none.
func (l Leftovers) Empty() bool { return len(l.kinds()) == 0 }

// String counts them, as in "1 dangling context, 2 unused users".
func (l Leftovers) String() string {
	var counts []string
	for _, k := range l.kinds() {
		counts = append(counts, text.Count(len(k.names), k.noun))
	}
	return strings.Join(counts, ", ")
}

// Lines names them all, in a line for each kind.
func (l Leftovers) Lines() []string {
	var lines []string
	for _, k := range l.kinds() {
		lines = append(lines, text.Count(len(k.names), k.noun)+": "+strings.Join(k.names, ", "))
	}
	return lines
}

// dangles reports whether c lacks an entry that it needs. A context may do without a user.
func dangles(c *api.Context, hasCluster, hasUser bool) bool {
	return !hasCluster || c.AuthInfo != "" && !hasUser
}

// removeFrom spares any entry that has been put right since it was found.
func (l Leftovers) removeFrom(p *merge.Plan) error {
	if l.Empty() {
		return nil
	}
	config, err := p.Config()
	if err != nil {
		return err
	}
	dangling := slices.DeleteFunc(slices.Clone(l.Contexts), func(name string) bool {
		c := config.Contexts[name]
		return c == nil || !dangles(c, config.Clusters[c.Cluster] != nil, config.AuthInfos[c.AuthInfo] != nil)
	})
	if err := p.Remove(dangling...); err != nil {
		return err
	}
	return p.RemoveUnused(l.Clusters, l.Users)
}

func describeFix(c merge.Change) string {
	if c.Action != merge.Removed {
		return c.Detail
	}
	line := fmt.Sprintf("removed the dangling context %q", c.Context)
	if c.Detail != "" {
		line += " (" + c.Detail + ")"
	}
	return line
}
