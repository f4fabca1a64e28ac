package merge

import (
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// perStep is how many entries one edit changes. Their trees take far more memory than their text.
const perStep = 8000

// render makes in the text the edits that turn before into after.
func (d *document) render() ([]byte, error) {
	rest := *d
	for {
		after := rest.nextStep()
		if after == nil {
			return rest.renderAtOnce()
		}
		step := document{File: d.File, base: rest.base, before: rest.before, after: after}
		data, err := step.renderAtOnce()
		if err != nil {
			return nil, err
		}
		rest.base, rest.before = data, after
	}
}

// nextStep returns before with the first of the changes made, or nil if one edit will do.
func (d *document) nextStep() *api.Config {
	if clusters.most(d)+contexts.most(d)+users.most(d) <= perStep || len(d.renamed) > 0 {
		return nil
	}
	// A large file that cannot be folded would be parsed whole at each step.
	if len(d.base) > 1<<20 && !kubeconfig.Faultless(d.base) {
		return nil
	}
	inFileOrder := kubeconfig.Fold(d.base, func(_, _ string) bool { return false }).Hidden
	next := *d.before
	next.Clusters, next.Contexts, next.AuthInfos = maps.Clone(next.Clusters), maps.Clone(next.Contexts), maps.Clone(next.AuthInfos)
	room := perStep
	room -= clusters.advance(d, &next, inFileOrder, room)
	room -= contexts.advance(d, &next, inFileOrder, room)
	room -= users.advance(d, &next, inFileOrder, room)
	if room > 0 {
		return nil
	}
	return &next
}

func (l list[T]) most(d *document) int { return max(len(l.of(d.before)), len(l.of(d.after))) }

// advance makes up to limit of the document's changes in next, and counts them. It takes
// old entries that lie together, and new ones in order of name.
func (l list[T]) advance(d *document, next *api.Config, inFileOrder map[string][]string, limit int) int {
	var added []string
	for name := range l.of(d.after) {
		if l.of(d.before)[name] == nil {
			added = append(added, name)
		}
	}
	slices.Sort(added)
	count := 0
	for _, name := range slices.Concat(inFileOrder[l.key], added) {
		if count == limit {
			break
		}
		if !l.changed(d, name) {
			continue
		}
		count++
		if entry := l.of(d.after)[name]; entry != nil {
			l.of(next)[name] = entry
		} else {
			delete(l.of(next), name)
		}
	}
	return count
}
