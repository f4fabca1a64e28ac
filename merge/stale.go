package merge

import (
	"maps"
	"slices"
)

// staleFact is set to "true" on a context that its source no longer offers.
const staleFact = "stale"

// A Stale is a context that a source gave before and no longer does, though its
// cluster may well exist. It is never pruned. It gets the fact "stale", until its
// cluster is listed again.
type Stale struct {
	// ID and Identity are as in [Cluster].
	ID, Identity string
	// Reason is a clause such as "the login no longer lists its account".
	Reason string
}

// markStale sets and clears the stale fact of the contexts that the sync has not
// merged. Merging one replaces its facts.
func (s *syncer) markStale(batches []Batch) {
	reasons := map[clusterKey]string{}
	merged := map[clusterKey]bool{}
	// seen holds the clusters that a source listed and did not hand over.
	seen := map[[2]string]bool{}
	for _, b := range batches {
		for _, l := range b.Listings {
			for _, c := range l.Clusters {
				if !l.Secondhand {
					merged[clusterKey{c.ID, c.Identity}] = true
				}
			}
			for _, skip := range l.Skipped {
				seen[[2]string{l.source(), skip.ID}] = true
			}
			for _, id := range l.Present {
				seen[[2]string{l.source(), id}] = true
			}
			for _, stale := range l.Stale {
				// A cluster that was filtered out is none of this sync's business.
				if !slices.Contains(l.Present, stale.ID) {
					reasons[clusterKey{stale.ID, stale.Identity}] = stale.Reason
				}
			}
		}
	}
	for _, name := range sortedKeys(s.marks) {
		mark := s.marks[name]
		reason, lost := reasons[markKey(mark)]
		wasSeen := func(source string) bool { return seen[[2]string{source, mark.ID}] }
		change := Change{Action: Updated, Context: name, ID: mark.ID}
		facts := map[string]string{}
		switch isStale := mark.Facts[staleFact] != ""; {
		case lost && !isStale && !merged[markKey(mark)]:
			maps.Copy(facts, mark.Facts)
			facts[staleFact] = "true"
			change.Detail, change.Hint = "now stale: "+reason, `to remove the stale contexts, run "kcm rm -l stale"`
		case !lost && isStale && slices.ContainsFunc(mark.Sources(), wasSeen):
			maps.Copy(facts, mark.Facts)
			delete(facts, staleFact)
			change.Detail = "no longer stale"
		default:
			continue
		}
		mark.Facts = facts
		mark.Write(&contexts.get(s.Plan, name).Extensions)
		s.report(change)
	}
}
