package text

import (
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
)

func TestSafeSpellsOutWhatSteersATerminal(t *testing.T) {
	for s, want := range map[string]string{
		"prod é 集群 🚀": "prod é 集群 🚀", "\x1b[2J": `\x1b[2J`, "a\r\nb\t": `a\r\nb\t`, "\u009b": `\u009b`, "a\u202eb": `a\u202eb`, "\u2028": `\u2028`, "\xff": `\ufffd`,
	} {
		if got := Safe(s); got != want {
			t.Errorf("%q: got %s", s, got)
		}
	}
}

func TestAShellReadsALineBackAsItsWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"q"`, "$HOME", "`id`", "a;b", "a*", "~", "a\nb", "#c", "=x", `a\b`, "é"}
	out := testenv.New(t).Must(t, testenv.Need(t, "sh"), "-c", `printf '%s\0' `+Line(words)).Stdout
	if got := strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"); !slices.Equal(got, words) {
		t.Errorf("got %q", got)
	}
	if arn := "arn:aws:eks:eu-west-1:1:cluster/a"; Word(arn) != arn {
		t.Errorf("got %s", Word(arn))
	}
}

func TestNearest(t *testing.T) {
	names := []string{"prod", "production", "staging.eu-west-1.acme", "dev"}
	for s, want := range map[string]string{"prdo": "prod", "PROD": "prod", "stagign": names[2], "acme": names[2], "kubernetes": ""} {
		if got := Nearest(s, names); got != want {
			t.Errorf("%s: got %q, want %q", s, got, want)
		}
	}
}

func TestNoContextSuggestsTheNextStep(t *testing.T) {
	for want, names := range map[string][]string{"kcm import": nil, `the nearest is "prod"`: {"prod"}, "kcm ls": {"unrelated"}} {
		if got := hint.Of(NoContext("prdo", names)); !strings.Contains(got, want) {
			t.Errorf("among %q: got %s", names, got)
		}
	}
}

func TestWording(t *testing.T) {
	taken := func(name string) bool { return name == "a" || name == "a-2" }
	for _, c := range [][2]string{
		{Count(1, "file"), "1 file"}, {Count(0, "file"), "0 files"},
		{List([]string{"a", "b"}, 2), "a, b"}, {List([]string{"a", "b", "c"}, 1), "a and 2 more"},
		{FirstFree("b", taken), "b"}, {FirstFree("a", taken), "a-3"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
