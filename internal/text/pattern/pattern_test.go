package pattern

import (
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	contexts := []string{"a*", "ab", "arn:aws:cluster/prod", "prod"}
	for args, want := range map[string]string{
		"prod":      "prod",
		"*prod":     "arn:aws:cluster/prod prod",
		"a*":        "a*",
		"a? ab":     "a* ab",
		"{ab,prod}": "ab prod",
		"pro":       "error",
		"prod x*":   "error",
		"[":         "error",
	} {
		names, err := Select(strings.Fields(args), contexts, false)
		if err != nil {
			names = []string{"error"}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %s (%v)", args, got, err)
		}
	}
}

func TestALiteralMatchesItselfAlone(t *testing.T) {
	for name, other := range map[string]string{"a*": "ab", "a?": "ab", "[a]": "a", "{a,b}": "a", `a\b`: "ab"} {
		if set, err := Compile(Literal(name)); err != nil || !set.Match(name) || set.Match(other) {
			t.Errorf("%s: got %s, %v", name, Literal(name), err)
		}
	}
}
