package xdg

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestWildcardsMatchAsOnWindows(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.yaml", "B.YAML", "c[1].yaml", "d.json", "old.yaml/e.yaml"} {
		if err := SaveCache(name, nil); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*.yaml": "B.YAML a.yaml c[1].yaml", "?.Y*": "B.YAML a.yaml", "c[1]*": "c[1].yaml",
		"old.yaml/*": "old.yaml/e.yaml", "*.yml": "", "missing": "missing", "-": "-",
	} {
		if got := filepath.ToSlash(strings.Join(ExpandWildcards(pattern), " ")); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
