package fanout

import "testing"

func retry(clock, host string) string {
	return "E1226 " + clock + `    4711 memcache.go:265] "Unhandled Error" err="couldn't get current server API group list: ` + host + "\"\n"
}

func TestFailuresFoldOnlyIfTheyDifferInParticulars(t *testing.T) {
	names := Names{"dev": {"A1.eks.invalid", "111122223333"}, "api": {"b2.eks.invalid", "444455556666"}}
	// want is empty where the two must stay apart.
	for _, c := range []struct{ dev, api, want string }{
		{retry("10:00:00.1", "a") + retry("10:00:00.2", "a") + "server 127.0.0.1:1 refused\n", retry("10:00:01.1", "b") + "server [::1]:22 refused\n",
			"server … refused\n"},
		{"lookup A1.eks.invalid on 10.0.0.2:53: no such host", "lookup b2.eks.invalid on 10.0.0.2:53: no such host", "lookup … on 10.0.0.2:53: no such host\n"},
		{`Get "https://a/version": EOF`, `Get "https://b:6443/version": EOF`, "Get \"…\": EOF\n"},
		{"expired at 2026-01-02T10:00:00Z", "expired at 2026-03-04T11:30:00+01:00", "expired at …\n"},
		{"W1226 10:00:00.1   12 a.go:1] gone", "W1227 10:00:09.1 9912 a.go:1] gone", "a.go:1] gone\n"},
		{"no api for \"dev\" in 111122223333\nno api for \"dev\" in 111122223333\n", `no api for "api" in 444455556666`, "no api for \"…\" in …\n"},
		{"dial 10.0.0.1:443: i/o timeout", "dial 10.0.0.2:443: connection refused", ""},
		{"status 401", "status 403", ""},
		{`pods "web" not found`, `pods "db" not found`, ""},
		{"no widgets.example.com", "no gadgets.example.com", ""},
		{"no devs", "no apis", ""},
		{"denied\n", "denied\nand locked\n", ""},
	} {
		groups := Fold([]Result{{Name: "dev", ExitCode: 1, Stderr: c.dev}, {Name: "api", ExitCode: 1, Stderr: c.api}}, names)
		if folded := len(groups) == 1; folded != (c.want != "") || folded && groups[0].Stderr != c.want {
			t.Errorf("%q and %q gave %+v", c.dev, c.api, groups)
		}
	}
	if groups := Fold([]Result{{Name: "dev", Stderr: "at 10.0.0.1"}, {Name: "api", Stderr: "at 10.0.0.2"}}, names); len(groups) != 2 {
		t.Errorf("an answer was lost: %+v", groups)
	}
}

func TestRetriesStayIfTheyAreAllThatWasSaid(t *testing.T) {
	if said := retry("10:00:00.1", "a"); WithoutRetries(said) != said {
		t.Errorf("got %q", WithoutRetries(said))
	}
}
