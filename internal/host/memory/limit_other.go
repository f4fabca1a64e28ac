//go:build !linux || portable

package memory

// systemLimit finds no lower limit: macOS and Windows swap before they refuse.
func systemLimit(most int64) int64 { return most }
