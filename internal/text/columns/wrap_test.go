package columns

import (
	"strings"
	"testing"
)

func TestWrapBreaksAtWordsAndNeverInACommand(t *testing.T) {
	// In each, a bar is a space at which the message must break.
	for _, want := range []string{
		"short enough",
		"twenty cells exactly|and a few more|words",
		`first run|"kcm unlock prod --for 5m",|then retry`,
		`the name|"a \" b c d e f g h i"|is odd`,
		"to stop that, run:|kcm protect '*a b*' --access approve",
		`in an .envrc, write:|eval "$(kcm env dev)" # here`,
		"add this line to a:|if true; then . ~/.bashrc; fi",
		"\x1b[31merror:\x1b[0m colour has no|width",
		"漢字漢字漢字 漢字漢|字",
	} {
		got := Wrap(strings.ReplaceAll(want, "|", " "), 20, "  ")
		if got != strings.ReplaceAll(want, "|", "\n  ") {
			t.Errorf("want %s, got:\n%s", want, got)
		}
	}
	if long := strings.Repeat("word ", 50); Wrap(long, 0, "  ") != long {
		t.Error("a message was wrapped without a terminal")
	}
}
