package merge

import (
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
)

// spreadMarks gives every synced cluster and user a mark of its own, so that a merge can
// ask the entry whose it is. The function that it returns gathers them on the contexts again.
func (p *Plan) spreadMarks() (gather func()) {
	for _, d := range p.docs {
		kubeconfig.SpreadMarks(d.after)
	}
	return func() {
		for _, d := range p.docs {
			kubeconfig.GatherMarks(d.after)
		}
	}
}

// handOverMark keeps a context's cluster and user kcm's when the context is about to go,
// or to get a copy of one of them. The next sync gathers what it can.
func (p *Plan) handOverMark(context string) {
	if c, d := contexts.find(p, context); c != nil {
		kubeconfig.SpreadMark(d.after, c)
	}
}

// nameFor returns the name for a new context's entry: one that is free, or that of a
// leftover which can serve.
func (l list[T]) nameFor(s *syncer, name string, want *T, resolved func(*T, *document) *T) string {
	return text.FirstFree(name, func(name string) bool {
		return l.taken(s.Plan, name, s.needed) && !l.isLeftover(s, name, want, resolved)
	})
}

// isLeftover reports whether an entry is unused and just what the sync would write.
// "kubectl config delete-context" leaves such entries, and takes their mark away. One
// that differs in anything may be someone else's.
func (l list[T]) isLeftover(s *syncer, name string, want *T, resolved func(*T, *document) *T) bool {
	have, d := l.find(s.Plan, name)
	return have != nil && s.needed[entryName{l.key, name}] == 0 && l.same(resolved(have, d), want)
}
