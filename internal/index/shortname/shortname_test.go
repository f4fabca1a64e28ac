package shortname

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kcm/merge"
)

func TestTheShortFormKeepsOnlyWhatTellsANameApart(t *testing.T) {
	want := map[string]string{
		"search.eu-west-1.live.Admin":                     "search",
		"api.eu-west-1.live.Admin":                        "api.live.Admin",
		"api.eu-west-1.live.ReadOnly":                     "api.ReadOnly",
		"api.eu-west-1.staging.Admin":                     "api.staging",
		"web":                                             "web",
		"web.us-east-1.live":                              "web.live",
		"arn:aws:eks:eu-west-1:111122223333:cluster/shop": "shop.eu-west-1",
		"gke_acme_us-east1_shop":                          "shop.acme",
		".odd":                                            ".odd",
	}
	var names []string
	for name := range want {
		names = append(names, name)
	}
	for name, short := range want {
		if got := Of(name, names); got != short {
			t.Errorf("%s: got %s, want %s", name, got, short)
		}
	}
}

func TestNoTwoNamesShareAShortFormAndEachLeadsBack(t *testing.T) {
	part := rapid.SampledFrom([]string{"a", "b", "c", "ab"})
	name := rapid.Custom(func(r *rapid.T) string {
		parts := rapid.SliceOfN(part, 1, 4).Draw(r, "parts")
		return rapid.SampledFrom([]string{
			strings.Join(parts, "."), "gke_" + strings.Join(parts, "_"), "arn:aws:" + strings.Join(parts, "/"),
		}).Draw(r, "form")
	})
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 1, 8, rapid.ID).Draw(r, "names")
		for _, name := range names {
			short := Of(name, names)
			if short != name && (slices.Contains(names, short) || Expand(short, names) != name) {
				r.Fatalf("%q is short for %q, and leads to %q", short, name, Expand(short, names))
			}
		}
	})
}

func TestWordsMatchInAnyOrderAcrossNamesFactsAndTags(t *testing.T) {
	contexts := []merge.Context{
		{Name: "payments.live", Tags: map[string]string{"env": "prod"}},
		{Name: "payments.test", Namespace: "prod"},
		{Name: "pay", Facts: map[string]string{"accountName": "Payments-Prod"}},
	}
	if got := WithWords([]string{"PROD", "payments"}, contexts); !slices.Equal(got, []string{"payments.live", "pay"}) {
		t.Errorf("got %q", got)
	}
}
