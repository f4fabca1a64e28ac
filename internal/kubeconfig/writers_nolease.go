//go:build !linux || portable

package kubeconfig

// Disturbed reports whether a program has begun to open the file for writing. Only
// Linux can tell.
func (w *Watch) Disturbed() bool { return false }

// Close ends the watch.
func (w *Watch) Close() {}
