package doctor

import "kcm/merge/store"

// checkLosses finds in the history that another tool has overwritten a file. What
// it left is often a faultless kubeconfig.
func (e *exam) checkLosses() {
	var paths []string
	for _, f := range e.files {
		paths = append(paths, f.Path)
	}
	for _, loss := range store.New(paths...).Losses() {
		e.add(place{loss.File, 0, Warning}, Lost, loss.Hint(),
			"another tool removed %d of the %d contexts that the file had", loss.Lost, loss.Had)
	}
}
