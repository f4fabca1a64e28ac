package policy

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	now      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	inShop   = []Place{{"prod", "shop"}}
	verdicts = map[Verdict]string{Allow: "y", Hold: "?", Refuse: "-"}

	// The columns of the table, in groups: requests, credentials, and the guard itself.
	actions = [][]Action{
		{{Kind: Discover}, {Kind: Read, Namespace: "shop"}, {Kind: Read, Namespace: "shop", Secrets: true}, {Kind: Read}},
		{{Kind: Write, Namespace: "shop"}, {Kind: Write, Namespace: "other"}, {Kind: Write}},
		{{Kind: Credential}, {Kind: CloudKeys}, {Kind: Export}},
		{{Kind: Switch}, {Kind: Open}, {Kind: Weaken}, {Kind: Answer}, {Kind: Manage}},
	}
	restrictions = map[string]Restrictions{
		"none":              {},
		"read-only":         {ReadOnly: Limit{On: true}},
		"confined":          {ReadOnly: Limit{On: true}, Confined: true},
		"hide-secrets":      {ReadOnly: Limit{On: true}, HideSecrets: true},
		"approve":           {Approve: Limit{On: true}},
		"read-only-but":     {ReadOnly: Limit{true, inShop}},
		"approve-but":       {Approve: Limit{true, inShop}},
		"read-only-but-dev": {ReadOnly: Limit{true, []Place{{"dev", "shop"}}}},
		"sandbox":           {Sandbox: true, Confined: true},
		"time-left":         {Until: now.Add(time.Second)},
		"time-up":           {Until: now},
	}
	unlocks = map[string][]Unlock{
		"none":    nil,
		"whole":   {{Until: now.Add(time.Minute)}},
		"shop":    {{Namespace: "shop", Until: now.Add(time.Minute)}},
		"run-out": {{Until: now}},
	}
)

func situation(level Level, restriction, unlock string) Situation {
	return Situation{
		Caller:  Caller{Via: Pin, Restrictions: restrictions[restriction]},
		Context: "prod", Level: level, Unlocks: unlocks[unlock], Now: now,
	}
}

func row(s Situation) string {
	var groups []string
	for _, group := range actions {
		cells := ""
		for _, a := range group {
			cells += verdicts[Decide(s, a).Verdict]
		}
		groups = append(groups, cells)
	}
	return strings.Join(groups, " ")
}

func TestTheDecision(t *testing.T) {
	const table = `
		none      none              none     yyyy yyy yyy y?yyy
		none      read-only         whole    yyyy --- --- y-y-y
		none      confined          none     yyyy --- --- y----
		none      hide-secrets      none     yy-y --- --- y-y-y
		none      approve           none     yyyy ??? --- y?y-y
		none      read-only-but     none     yyyy y-- --- y-y-y
		none      read-only-but-dev none     yyyy --- --- y-y-y
		none      approve-but       none     yyyy y?? --- y?y-y
		none      sandbox           none     yyyy yyy --- y----
		none      time-up           none     yyyy yyy yyy y?yyy
		ask       none              none     yyyy yyy yyy ??yyy
		ask       read-only         none     yyyy --- --- y-y-y
		ask       read-only-but     none     yyyy y-- --- ?-y-y
		ask       approve           none     yyyy ??? --- y?y-y
		ask       time-left         none     yyyy yyy yyy ??yyy
		ask       time-up           whole    ---- --- yyy y?yyy
		approve   none              none     yyyy ??? --y y?yyy
		approve   none              whole    yyyy yyy yyy ??yyy
		approve   none              shop     yyyy y?? --y ??yyy
		approve   none              run-out  yyyy ??? --y y?yyy
		approve   approve           whole    yyyy ??? --- y?y-y
		approve   read-only-but     none     yyyy ?-- --- y-y-y
		approve   approve-but       none     yyyy ??? --- y?y-y
		read-only none              none     yyyy --- --y y?yyy
		read-only none              whole    yyyy yyy yyy ??yyy
		read-only none              shop     yyyy y-- --y ??yyy
		read-only none              run-out  yyyy ??? --y y?yyy
		read-only read-only         whole    yyyy --- --- y-y-y
		read-only read-only         run-out  yyyy --- --- y-y-y
		read-only read-only-but     none     yyyy --- --- y-y-y
		read-only read-only-but     whole    yyyy y-- --- ?-y-y
		read-only approve           none     yyyy --- --- y?y-y
		read-only approve           whole    yyyy ??? --- y?y-y
		read-only sandbox           none     yyyy --- --- y----
		locked    none              none     ---- --- --y y?yyy
		locked    none              whole    yyyy yyy yyy ??yyy
		locked    none              shop     yyy- y-- --y ??yyy
		locked    none              run-out  ???? ??? --y y?yyy
		locked    read-only         whole    yyyy --- --- y?y-y
		locked    hide-secrets      whole    yy-y --- --- y?y-y
		future    none              none     ---- --- --y y?yyy`
	for line := range strings.Lines(strings.TrimSpace(table)) {
		words := strings.Fields(line)
		level := Level(strings.TrimPrefix(words[0], "none"))
		if got, want := row(situation(level, words[1], words[2])), strings.Join(words[3:], " "); got != want {
			t.Errorf("%s: got %s", strings.Join(words, " "), got)
		}
	}
}

// Over every level, restriction and unlock: a stricter level or a further restriction
// never allows more, an unlock never allows less, and each refusal has its remedy.
func TestNothingThatRestrictsAllowsMore(t *testing.T) {
	rank := func(s Situation, a Action) int {
		d := Decide(s, a)
		if d.Verdict == Refuse && (d.Reason == "" || d.Remedy == "" || strings.Contains(d.Remedy, "--yes")) {
			t.Fatalf("%+v, %+v: %+v", s, a, d)
		}
		return slices.Index([]Verdict{Refuse, Hold, Allow}, d.Verdict)
	}
	levels := append([]Level{""}, Levels()...)
	for i, level := range levels {
		for restriction := range restrictions {
			for unlock := range unlocks {
				for _, a := range slices.Concat(actions[:3]...) {
					s := situation(level, restriction, unlock)
					stricter := []Situation{situation(levels[min(i+1, len(levels)-1)], restriction, unlock), situation(level, restriction, "none")}
					for _, further := range restrictions {
						nested := s
						nested.Restrictions = s.Restrictions.And(further)
						stricter = append(stricter, nested)
					}
					for _, other := range stricter {
						if rank(other, a) > rank(s, a) {
							t.Errorf("%+v: %+v allows more than %+v", a, other, s)
						}
					}
				}
			}
		}
	}
}

func TestOnlyAPersonCanAgreeWhereTheSettingsSaySo(t *testing.T) {
	s := situation(ReadOnly, "none", "none")
	s.Agreed = true
	if got := row(s); !strings.HasSuffix(got, "yyyyy") {
		t.Errorf("with --yes: %s", got)
	}
	s.RequirePerson = true
	if got := row(s); !strings.HasSuffix(got, "y??yy") {
		t.Errorf("with requirePerson: %s", got)
	}
}

func TestTheReadRoleSignsOnlyForWhatMayBeRead(t *testing.T) {
	for level, want := range map[Level]bool{Ask: false, Approve: true, ReadOnly: true, Locked: false} {
		s := situation(level, "none", "none")
		s.Via, s.ReadRole = RealFile, true
		if d := Decide(s, Action{Kind: Credential}); d.AsReadRole != want || (d.Verdict == Refuse) != (level == Locked) {
			t.Errorf("%s: %+v", level, d)
		}
	}
}

func TestARefusalHasTheShortNameAndItsCommandTheWholeOne(t *testing.T) {
	s := Situation{Context: "api.eu-west-1.payments", Short: "pay", Level: ReadOnly}
	d := Decide(s, Action{Kind: Write, Text: "delete pods"})
	if d.Reason != `pay is read-only, so "delete pods" is refused` || d.Remedy != `run "kcm unlock api.eu-west-1.payments"` {
		t.Errorf("got %+v", d)
	}
}

func TestARefusalNamesTheNamespacesThatAreAllowedInItsContext(t *testing.T) {
	s := Situation{Context: "dev"}
	s.Restrictions.ReadOnly = Limit{On: true, Except: []Place{{"dev", "sandbox"}, {"staging", "other"}}}
	const want = `dev was opened with --read-only outside namespace sandbox, so "delete pods" is refused`
	if d := Decide(s, Action{Kind: Write, Namespace: "shop", Text: "delete pods"}); d.Reason != want {
		t.Errorf("got %+v", d)
	}
}
