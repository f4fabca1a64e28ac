package selector

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"kcm/internal/text/hint"
	"kcm/merge"
)

type pairs = map[string]string

var fleet = []merge.Context{
	{Name: "pay", Provider: "eks", Tags: pairs{"env": "prod", "cost centre": "a b"}, Facts: pairs{
		"account": "111", "accountName": "live", "region": "eu-west-1", "version": "1.9", "role": "arn:aws:iam::111:role/x/Admin"}},
	{Name: "web", Provider: "gke", Tags: pairs{"env": "production", "protected": "true", "region": "emea"}, Facts: pairs{
		"account": "shop", "region": "us-east1", "version": "1.30.4-gke.100"}},
	{Name: "old", Provider: "eks", Tags: pairs{"env": "dev", "gpu": "", "role": "edge"}, Facts: pairs{
		"account": "222", "region": "eu-north-1", "version": "1.31", "stale": "true"}},
	{Name: "kind"},
}

func mustParse(t *testing.T, text string) Selector {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTermsChooseContexts(t *testing.T) {
	for text, want := range map[string]string{
		"env=prod":                       "pay",
		" env == prod* ":                 "pay web",
		"env!=prod":                      "web old kind",
		"env={prod,dev},region=eu-*":     "pay old",
		"env in (prod, dev),!protected":  "old",
		"env notin (prod*)":              "old kind",
		"gpu":                            "old",
		"!env":                           "kind",
		"cost centre=a b":                "pay",
		"account=live":                   "pay",
		"account=111":                    "pay",
		"account!=live":                  "web old kind",
		"role=Admin":                     "pay",
		"role":                           "pay",
		"tag:role=edge":                  "old",
		"region=emea":                    "",
		"provider=gke":                   "web",
		"!provider":                      "kind",
		"name=?e*":                       "web",
		"protected":                      "pay",
		"protected=false":                "web old kind",
		"stale":                          "old",
		"version<1.30":                   "pay",
		"version<=1.30":                  "pay web",
		"version>1.30":                   "old",
		"version>=v1.30.4":               "web old",
		"version=1.30":                   "web",
		"version=1.3":                    "",
		"version=1.3*":                   "web old",
		"version>1.9,version<1.31,!role": "web",
	} {
		s := mustParse(t, text)
		var got []string
		for _, c := range fleet {
			if s.Match(&c, c.Name == "pay") {
				got = append(got, c.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q chose %q, want %q", text, got, want)
		}
	}
}

func TestBadSelectorsNameTheirFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "a term is empty",
		"env=prod,":        "a term is empty",
		"env!=":            "is empty",
		"=prod":            "no key",
		"!":                "no key",
		"!env=prod":        "KEY!=VALUE",
		"env=>1":           "not an operator",
		"version<new":      "needs a version",
		"version<1.30.x":   "needs a version",
		"env in ()":        "lists no value",
		"env in (a":        "not a key",
		"prod-*":           "not a key",
		"env=[":            "not a valid pattern",
		"protected!=yes":   "true or false",
		"env!=prod team=a": "a comma is missing",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAMistypedKeyIsFound(t *testing.T) {
	err := mustParse(t, "env=prod,!protcted").CheckNegatedKeys(fleet)
	if !strings.Contains(hint.Of(err), `"protected"`) {
		t.Errorf("got %v with the hint %q", err, hint.Of(err))
	}
	harmless := mustParse(t, "evn=prod,!profile,!gpu")
	if err := harmless.CheckNegatedKeys(fleet); err != nil {
		t.Error(err)
	}
	if err := harmless.CheckKeys(fleet); !strings.Contains(hint.Of(err), `"env"`) {
		t.Errorf("got %v with the hint %q", err, hint.Of(err))
	}
}

func TestPlainSelectorsMeanWhatTheyDoInKubectl(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	key := func() string { return one("a", "b", "example.com/c") }
	value := func() string { return one("1", "2", "10", "x") }
	term := func() string {
		return one("", "!") + key()
	}
	comparison := func() string {
		return key() + one("="+value(), "=="+value(), " != "+value(), ">2", "<10",
			" in ("+value()+", "+value()+")", " notin ("+value()+")")
	}
	for range 2000 {
		text := one(term(), comparison(), term()+","+comparison(), comparison()+", "+comparison())
		tags := pairs{key(): value(), key(): value()}
		judge, err := labels.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		want := judge.Matches(labels.Set(tags))
		if got := mustParse(t, text).Match(&merge.Context{Tags: tags}, false); got != want {
			t.Fatalf("%q on %v gave %v, and kubectl's library %v", text, tags, got, want)
		}
	}
}
