// Package columns fits a table of contexts to a terminal: it judges which columns
// deserve room, and shortens text to a number of cells.
package columns

import "strings"

// Informs reports whether a column tells its reader something. It does not if all
// of its values are the same, or if nine in ten are part of their row's name.
func Informs(names, values []string) bool {
	var first string
	filled, repeats, varies := 0, 0, false
	for i, value := range values {
		if value == "" {
			continue
		}
		if filled == 0 {
			first = value
		}
		filled++
		varies = varies || value != first
		if strings.Contains(names[i], value) {
			repeats++
		}
	}
	// A value that few rows have sets them apart, even if they all have the same.
	rare := filled*2 <= len(values)
	return (varies || rare) && repeats*10 < filled*9
}
