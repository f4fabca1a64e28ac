package text

import (
	"fmt"
	"unicode"
)

// Lookalike names a character that passes for a space, a quote or a dash, or
// that cannot be seen at all. Web pages, chat programs and word processors put
// these in pasted text. For any other character it returns "".
func Lookalike(r rune) string {
	var name string
	switch {
	case r < 0xa0:
		return ""
	case r == 0xa0 || r == 0x202f || r == 0x2007:
		name = "a no-break space"
	case unicode.Is(unicode.Zs, r):
		name = "a typographic space"
	case r >= 0x200b && r <= 0x200d || r == 0x2060:
		name = "a zero-width character"
	case r == 0xfeff:
		name = "a byte order mark"
	case r == 0xad:
		name = "a soft hyphen"
	case unicode.Is(unicode.Bidi_Control, r):
		name = "a text direction mark"
	case r >= 0x2018 && r <= 0x201f:
		name = "a smart quote"
	case r >= 0x2010 && r <= 0x2015 || r == 0x2212:
		name = "a typographic dash"
	case r == 0xff1a:
		name = "a full-width colon"
	default:
		return ""
	}
	return fmt.Sprintf("%s (%U)", name, r)
}

// FirstLookalike names the first such character in s, or returns "".
func FirstLookalike(s string) string {
	for _, r := range s {
		if name := Lookalike(r); name != "" {
			return name
		}
	}
	return ""
}
