package columns

import "github.com/charmbracelet/x/ansi"

// Ellipsis stands for what was cut.
const Ellipsis = "…"

// Width counts the cells that s, which may be styled, takes up.
func Width(s string) int {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return ansi.StringWidth(s)
		}
	}
	return len(s)
}

// Clip shortens s, which may be styled, to at most n cells.
func Clip(s string, n int) string { return ansi.Truncate(s, n, Ellipsis) }

// ClipMiddle is [Clip] for names, which often differ only at the end, as ARNs do.
func ClipMiddle(s string, n int) string {
	if Width(s) <= n || n < 8 {
		return Clip(s, n)
	}
	head := Clip(s, n/2)
	return head + LastCells(s, n-Width(head))
}

// LastCells returns as much of the end of s as fits in n cells.
func LastCells(s string, n int) string {
	for cut := Width(s) - n; ; cut++ {
		// A wide character that straddles the cut is kept, so try once more.
		if tail := ansi.TruncateLeft(s, cut, ""); Width(tail) <= max(n, 0) {
			return tail
		}
	}
}
