package kubeconfig

import "testing"

// CutEverything makes each entry of even the smallest file a chunk, until the test ends.
func CutEverything(t *testing.T) {
	size, entries := smallestToCut, entriesPerChunk
	t.Cleanup(func() { smallestToCut, entriesPerChunk = size, entries })
	smallestToCut, entriesPerChunk = 0, 1
}

// LoadsInChunks reports whether Load has no need to read data whole.
func LoadsInChunks(data []byte) bool { return loadInChunks(data) != nil }
