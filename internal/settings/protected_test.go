package settings

import (
	"os"
	"strings"
	"testing"

	"kcm/internal/guard/policy"
	"kcm/merge"
)

// levelOf returns the strictest level of the rules that match c.
func levelOf(t *testing.T, p Protected, c merge.Context) policy.Level {
	t.Helper()
	conditions, err := p.Conditions()
	if err != nil {
		t.Fatal(err)
	}
	var level policy.Level
	for _, condition := range conditions {
		if condition.Holds(c) {
			level = level.Stricter(condition.Level)
		}
	}
	return level
}

func TestMyRulesAddToTheTeamsAndCannotWeakenThem(t *testing.T) {
	layers(t,
		"protected: {names: [old], access: read-only, rules: [{accounts: [pay*], access: locked}, {roles: [Admin]}]}",
		"protected: {rules: [{accounts: [payments], access: ask}, {selector: 'env=live,region=eu-*', access: ask}]}")
	p := load(t).Protected
	live := map[string]string{"env": "live"}
	for _, c := range []struct {
		context merge.Context
		want    policy.Level
	}{
		{merge.Context{Name: "old"}, policy.ReadOnly},
		{merge.Context{Facts: map[string]string{"accountName": "payments"}}, policy.Locked},
		{merge.Context{Facts: map[string]string{"role": "Admin"}}, policy.ReadOnly},
		{merge.Context{Tags: live, Facts: map[string]string{"region": "eu-west-1"}}, policy.Ask},
		{merge.Context{Tags: live, Facts: map[string]string{"region": "us-east-1"}}, ""},
	} {
		if got := levelOf(t, p, c.context); got != c.want {
			t.Errorf("%+v is %q, want %q", c.context, got, c.want)
		}
	}
}

func TestABadLevelOrSelectorIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"protected: {access: readonly}":                  `line 1: "readonly" is not a level`,
		"protected:\n  rules:\n  - {access: Locked}":     `line 3: "Locked" is not a level`,
		"protected: {rules: [{selector: '!protected'}]}": "cannot ask what is protected",
		"protected: {rules: [{name: [a]}]}":              `unknown key "name"`,
	} {
		layers(t, text)
		if _, err := Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestSavingARuleTouchesOnlyThatRuleOfTheLastLayer(t *testing.T) {
	_, paths := layers(t, "protected: {rules: [{names: [a], access: locked}]}",
		"protected:\n  rules:\n    -\n    - names: [b] # mine\n")
	a, b := Rule{Match: Match{Names: []Glob{"a"}}}, Rule{Match: Match{Names: []Glob{"b"}}, Access: policy.ReadOnly}
	if err := RemoveRule(t.Context(), a); err == nil {
		t.Error("the team's rule was removed")
	}
	for _, rule := range []Rule{b, a, a} {
		if err := SaveRule(t.Context(), rule); err != nil {
			t.Fatal(err)
		}
	}
	if rules := load(t).Protected.Rules; len(rules) != 3 || rules[1].Access != policy.ReadOnly {
		t.Errorf("got %+v", rules)
	}
	if err := RemoveRule(t.Context(), a); err != nil {
		t.Fatal(err)
	}
	want := "protected:\n  rules:\n    -\n    - names: [b] # mine\n      access: read-only\n"
	if data, _ := os.ReadFile(paths[1]); string(data) != want {
		t.Errorf("got\n%s", data)
	}
}

func TestMyTopKeysCannotWeakenTheTeamsLevel(t *testing.T) {
	for _, mine := range []string{"{access: ask}", "{names: [mine]}", "{names: [mine], access: ask}"} {
		layers(t, "protected: {names: [live], access: locked, rules: [{names: [prod]}]}", "protected: "+mine)
		for _, name := range []string{"live", "prod"} {
			if got := levelOf(t, load(t).Protected, merge.Context{Name: name}); got != policy.Locked {
				t.Errorf("under %s, %s is %q", mine, name, got)
			}
		}
	}
}
