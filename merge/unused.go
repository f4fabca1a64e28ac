package merge

import "fmt"

// RemoveUnused deletes those of the named clusters and users that no context needs.
func (p *Plan) RemoveUnused(clusterNames, userNames []string) error {
	if err := p.readable(); err != nil {
		return err
	}
	needed := p.references()
	clusters.removeUnused(p, clusterNames, needed)
	users.removeUnused(p, userNames, needed)
	return nil
}

func (l list[T]) removeUnused(p *Plan, names []string, needed map[entryName]int) {
	for _, name := range names {
		if l.get(p, name) != nil && needed[entryName{l.key, name}] == 0 {
			l.remove(p, name)
			p.report(Change{Action: Repaired, Detail: fmt.Sprintf("removed the unused %s %q", l.kind, name)})
		}
	}
}
