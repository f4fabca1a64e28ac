package tui

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"kcm/internal/index/selector"
	"kcm/merge"
)

// roleFleet returns a picker over three clusters, each through three roles.
func roleFleet() Picker {
	p := fleet()
	p.Contexts, p.Recent = nil, nil
	for _, cluster := range [][3]string{{"api", "live", "env=prod"}, {"api", "test", "env=dev"}, {"web", "closed", "env=dev"}} {
		for _, role := range []string{"Admin", "Deploy", "ReadOnly"} {
			c := eks(cluster[0], "eu-west-1", cluster[1], role, "", "1.33", cluster[2])
			c.ID, c.Name = c.Name, c.Name+"."+role
			if cluster[1] == "closed" {
				c.Facts["stale"] = "true"
			}
			p.Contexts = append(p.Contexts, c)
		}
	}
	return p
}

func TestAClusterHasOneRowAndAKeyStepsThroughItsRoles(t *testing.T) {
	const live = "api.eu-west-1.live."
	for keys, want := range map[string]string{
		"<enter>":                           live + "ReadOnly",
		"<down><enter>":                     "api.eu-west-1.test.ReadOnly",
		"<ctrl+r><enter>":                   live + "Deploy",
		"<ctrl+r><ctrl+r><enter>":           live + "Admin",
		"<ctrl+r><ctrl+r><ctrl+r><enter>":   live + "ReadOnly",
		"<ctrl+r><down><up>live<enter>":     live + "Deploy",
		"<ctrl+r>live admin<enter>":         live + "Admin",
		"!admin<ctrl+r><ctrl+r><enter>":     live + "ReadOnly",
		"<ctrl+r><tab>mon<ctrl+r><enter>":   live + "Deploy/monitoring",
		"zzz<ctrl+r><ctrl+s><ctrl+u><down>": "open",
	} {
		if got := drive(t, roleFleet(), 80, 24).press(keys).outcome(); got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestARowStartsOnTheRoleLastUsed(t *testing.T) {
	p := roleFleet()
	p.Recent = []string{"api.eu-west-1.test.Admin"}
	want := []string{"api.eu-west-1.test.Admin", "api.eu-west-1.live.ReadOnly", "web.eu-west-1.closed.ReadOnly"}
	if got := drive(t, p, 80, 24).names(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFilterTakesSelectorTerms(t *testing.T) {
	for query, want := range map[string]string{
		"version<1.33":                    "search warehouse",
		"region=eu-*,!protected":          "payments search warehouse",
		"protected !pay":                  "edge search",
		"team in (data, platform) !edge":  "runners warehouse",
		"env notin (prod,staging) us-":    "ml-training nonprod-tools preview runners",
		"team=plat":                       "edge runners",
		"TEAM=Data":                       "warehouse",
		"team=data,":                      "warehouse",
		"team=data,version<":              "warehouse",
		"team=data version<":              "warehouse",
		"team=data !":                     "warehouse",
		"account=research":                "ml-training",
		"env=nowhere":                     "",
		"version>1.40":                    "",
		"!eks":                            "kind-local",
		"role!=Admin,role!=ReadOnly,role": "ml-training warehouse",
	} {
		var got []string
		for _, name := range drive(t, fleet(), 80, 24).pasted(query).names() {
			cluster, _, _ := strings.Cut(name, ".")
			got = append(got, cluster)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func (d *driver) pasted(query string) *driver {
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(query)})
	return d
}

func TestANameThatReadsAsATermIsStillFound(t *testing.T) {
	for _, name := range []string{"a=b", "!x", "stale", "a,b"} {
		if got := drive(t, named("other", name), 80, 24).pasted(name).press("<enter>").outcome(); got != name {
			t.Errorf("%q: got %q", name, got)
		}
	}
}

func TestAnAliasFindsItsContextFirst(t *testing.T) {
	p := fleet()
	p.Aliases = map[string][]string{"runners.us-east-1.build": {"pay"}}
	if got := drive(t, p, 80, 24).press("pay<enter>").outcome(); got != "runners.us-east-1.build" {
		t.Errorf("got %s", got)
	}
}

func TestFavouritesFollowTheCurrentContextAndAKeySavesThem(t *testing.T) {
	p, saved := fleet(), map[string]bool{}
	p.Favourites = []string{"warehouse.eu-central-1.analytics", "payments.eu-west-1.live"}
	p.SetFavourite = func(name string, favourite bool) error {
		saved[name] = favourite
		return nil
	}
	d := drive(t, p, 80, 24).press("<down><ctrl+s><down><down><ctrl+s>")
	want := []string{"payments.eu-west-1.staging", "payments.eu-west-1.live", "warehouse.eu-central-1.analytics", "kind-local"}
	if got := d.names()[:4]; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !maps.Equal(saved, map[string]bool{"payments.eu-west-1.live": false, "kind-local": true}) {
		t.Errorf("saved %v", saved)
	}
	golden(t, "favourites.txt", d.text(today))
}

func TestAFavouriteThatCannotBeSavedGetsNoStar(t *testing.T) {
	p := fleet()
	p.SetFavourite = func(string, bool) error { return errors.New("it is read-only") }
	if screen := drive(t, p, 80, 24).press("<ctrl+s>").text(today); strings.Contains(screen, "★") || !strings.Contains(screen, "read-only") {
		t.Errorf("got:\n%s", screen)
	}
}

func TestPickingSeveral(t *testing.T) {
	open := func(keys string) *driver {
		d := drive(t, roleFleet(), 80, 24)
		d.openSeveral("remove")
		return d.press(keys)
	}
	for keys, want := range map[string]string{
		"live admin<enter>":                       "live.Admin",
		"deploy<tab><tab><enter>":                 "live.Deploy test.Deploy",
		"deploy<tab><tab><up><shift+tab><enter>":  "live.Deploy",
		"stale<ctrl+t><ctrl+u>zzz<enter>":         "closed.ReadOnly closed.Deploy closed.Admin",
		"admin<tab><ctrl+t><ctrl+t><down><enter>": "closed.Admin",
	} {
		var got []string
		for _, c := range open(keys).several() {
			got = append(got, selector.Account(&c)+"."+selector.Role(&c))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
	golden(t, "several.txt", open("stale<ctrl+t><ctrl+u>").text(today))
}

func TestARowNamesItsLevel(t *testing.T) {
	p := roleFleet()
	p.Level = func(merge.Context) string { return "locked" }
	if screen := drive(t, p, 120, 24).text(today); strings.Count(screen, "locked") != 1 || strings.Contains(screen, "protected") {
		t.Errorf("only the row of production should be labelled, as locked:\n%s", screen)
	}
}

func TestTheListUsesTheTerminalsHeight(t *testing.T) {
	if got := len(drive(t, largeFleet(450), 120, 50).frame(today).lines); got != 49 {
		t.Errorf("the frame has %d lines", got)
	}
}

func TestColumnsThatTellNothingGoFirst(t *testing.T) {
	header := strings.Fields(strings.Split(drive(t, fleet(), 80, 24).text(today), "\n")[1])
	if want := []string{"NAME", "NAMESPACE", "ROLE", "VERSION"}; !slices.Equal(header, want) {
		t.Errorf("got %q, want %q", header, want)
	}
}
