package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
	"kcm/merge"
)

const teamRules = "protected: {names: [prod], tags: {env: live}, timeLimit: 5m}\n"

func TestAnEmptyKeyKeepsTheRulesOfEarlierLayers(t *testing.T) {
	for _, mine := range []string{
		"", "~", "---\n", "protected:", "protected: {}", "protected:\n  names:\n  # - x\n", "protected: {names: []}",
		"protected:\n  names:\n  -\n", "protected: {names: ['']}", "protected: {tags: }", "protected: {tags: {}}",
		"protected: {tags: {env: }}", "protected: {tags: {env: ''}}", "protected: {timeLimit: }", "protected: {<<: {names: }}",
	} {
		layers(t, teamRules, mine)
		p := load(t).Protected
		byName := levelOf(t, p, merge.Context{Name: "prod"}) == policy.Ask
		byTag := levelOf(t, p, merge.Context{Name: "x", Tags: map[string]string{"env": "live"}}) == policy.Ask
		if !byName || !byTag || p.TimeLimit != 5*time.Minute {
			t.Errorf("%q leaves %+v", mine, p)
		}
	}
}

func TestRulesThatWouldBePassedOverAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		"protected:\n  names: [prod]\n  names: [x]":   `line 3: mapping key "names" already defined`,
		"protected:\n  tags:\n    a: b\n    a: c":     `line 4: mapping key "a" already defined`,
		"protected: {names: [\u201cprod*\u201d]}":     "a smart quote (U+201C)",
		"protected:\n  names:\n  - prod\u00a0":        "a no-break space (U+00A0)",
		"protected: {tags: {\u200benv: prod}}":        "a zero-width character (U+200B)",
		"---\n---\nprotected: {names: [prod]}":        "a second YAML document",
		"version: 1\n...\nprotected: {names: [prod]}": "a second YAML document",
	} {
		layers(t, text)
		if _, err := Load(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestSettingsOutOfReachAreErrors(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	_, paths := layers(t, teamRules)
	in := func(name string) string { return filepath.Join(filepath.Dir(paths[0]), name) }
	for link, target := range map[string]string{"link": "gone", "chain": "link", "loop": "loop"} {
		if err := os.Symlink(target, in(link)); err != nil {
			t.Skip(err)
		}
	}
	bad := []string{in("link"), in("chain"), in("loop"), in("link/kcm/config.yaml"), in("0.yaml/config.yaml"), in(""), "~/team.yaml"}
	if err := os.Chmod(paths[0], 0); err == nil && os.Geteuid() > 0 {
		bad = append(bad, paths[0])
	}
	for _, path := range bad {
		t.Setenv("KCM_CONFIG", path)
		if _, err := Load(); hint.Of(err) == "" {
			t.Errorf("%s: got %v", path, err)
		}
		if err := SaveSource(t.Context(), "lab", Source{Provider: "kind"}); err == nil {
			t.Errorf("%s: saving started a file with no rules", path)
		}
	}
}

func TestTheKeysOfAnInlineStructAreKnown(t *testing.T) {
	type inner struct {
		Names []Glob `yaml:"names"`
	}
	type outer struct {
		Via   string `yaml:"via"`
		Inner inner  `yaml:",inline"`
	}
	if index := Keys(reflect.TypeFor[outer]())["names"].Index; !slices.Equal(index, []int{1, 0}) {
		t.Errorf("names is at %v", index)
	}
	for text, want := range map[string]string{
		"{via: a, names: [b]}": "<nil>",
		"names: b":             "line 1: names must be a list",
		"inner: {}":            `line 1: unknown key "inner"`,
	} {
		doc, err := yamledit.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(check(doc.Root(), reflect.TypeFor[outer](), "the file")); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
