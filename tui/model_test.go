package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"kcm/merge"
)

// withCluster returns the fleet with a cache of namespaces and a cluster's answer.
func withCluster(names []string, err error) Picker {
	p := fleet()
	p.Namespaces = func(merge.Context) ([]string, func(context.Context) ([]string, error)) {
		return []string{"default", "old", "web"}, func(context.Context) ([]string, error) { return names, err }
	}
	return p
}

func (d *driver) outcome() string {
	switch {
	case !d.done:
		return "open"
	case d.choice == nil:
		return "cancelled"
	}
	return strings.TrimSuffix(d.choice.Context.Name+"/"+d.choice.Namespace, "/")
}

func TestKeys(t *testing.T) {
	const current, recent, older = "payments.eu-west-1.staging", "kind-local", "payments.eu-west-1.live"
	for keys, want := range map[string]string{
		"<enter>":                 current,
		"<up><enter>":             current,
		"<down><enter>":           recent,
		"<ctrl+j><ctrl+n><enter>": older,
		"<pgdown><pgup><down><ctrl+k><ctrl+p><enter>": current,
		"<pgdown><pgdown><down><enter>":               "warehouse.eu-central-1.analytics",
		"<down><down>s<backspace><enter>":             current,
		"<enter><down>search<enter>":                  current,
		"zzz<enter><tab>":                             "open",
		"<esc>":                                       "cancelled",
		"<ctrl+c>":                                    "cancelled",
		"<ctrl+g>":                                    "cancelled",
		"<ctrl+q>":                                    "cancelled",
		"<ctrl+d>":                                    "cancelled",
		"x<home><ctrl+d>":                             "open",
		"<down><tab>mon<enter>":                       recent + "/monitoring",
		"<tab><enter>":                                current + "/payments",
		"<tab>new<enter>":                             current + "/new",
		"<tab>Not A Name<enter>":                      "open",
		"<tab><esc>":                                  "cancelled",
		"<down><tab>mon<shift+tab><enter>":            recent,
	} {
		if got := drive(t, fleet(), 80, 24).press(keys).outcome(); got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestEditingKeys(t *testing.T) {
	for keys, want := range map[string]string{
		"ab cd-ef<ctrl+w>":                     "ab ",
		"ab cd-ef<alt+backspace>":              "ab cd-",
		"ab cd<alt+b><ctrl+u><ctrl+e><ctrl+y>": "cdab ",
		"ab cd<ctrl+a><alt+d>":                 " cd",
		"ab cd<home><alt+f>x":                  "abx cd",
		"東京<left>x<right><ctrl+h>":             "東x",
		"ab<ctrl+b><ctrl+b><ctrl+b><delete>":   "b",
		"<backspace><ctrl+w><f1><alt+x>":       "",
	} {
		if got := drive(t, fleet(), 80, 24).press(keys).list().input.String(); got != want {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestWordTypedInOneBurstIsNotAKey(t *testing.T) {
	d := drive(t, fleet(), 80, 24)
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("enter")})
	if d.done || d.list().input.String() != "enter" {
		t.Errorf("the picker is %s, with the query %q", d.outcome(), d.list().input.String())
	}
}

func TestChoiceIsTheNameAsStoredNotAsShown(t *testing.T) {
	if got := drive(t, hostileFleet(), 80, 24).press("lines<enter>").outcome(); got != "two\nlines\r" {
		t.Errorf("got %q", got)
	}
}

func TestEnterClosesAnEmptyList(t *testing.T) {
	if got := drive(t, Picker{}, 80, 24).press("x<down><tab><enter>").outcome(); got != "cancelled" {
		t.Errorf("got %s", got)
	}
}

func TestFilter(t *testing.T) {
	for query, want := range map[string]string{
		"live search":  "search.eu-west-1.live",
		"SEARCH Live":  "search.eu-west-1.live",
		"scientist":    "ml-training.us-west-2.research",
		"team=data":    "warehouse.eu-central-1.analytics",
		"eks ap-south": "edge.ap-southeast-2.live",
		"wrhs":         "warehouse.eu-central-1.analytics",
		"payments":     "payments.eu-west-1.staging payments.eu-west-1.live payments.us-east-1.live",
		"search":       "search.eu-west-1.live search.eu-west-1.staging ml-training.us-west-2.research",
		// Not the preview cluster, though its namespace is "prod".
		"prod us-": "payments.us-east-1.live nonprod-tools.us-east-2.dev",
	} {
		p := fleet()
		p.Query = query
		if got := strings.Join(drive(t, p, 80, 24).names(), " "); got != want {
			t.Errorf("%q: got %s, want %s", query, got, want)
		}
	}
}

func TestExactNameBeatsARecentOne(t *testing.T) {
	p := named("prod-old", "nonprod", "Prod", "prod", "prod.eu-west-1.live", "eu-prod")
	p.Recent = []string{"nonprod", "eu-prod", "prod-old"}
	want := []string{"prod", "Prod", "prod.eu-west-1.live", "prod-old", "eu-prod", "nonprod"}
	if got := drive(t, p, 80, 24).press("prod").names(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefreshReplacesTheCacheAndLeavesTheCursorOnItsName(t *testing.T) {
	d := drive(t, withCluster([]string{"web", "api", "batch", "default", "payments"}, nil), 80, 24).press("<tab><pgdown>")
	if screen := d.text(today); !strings.Contains(screen, "old") || !strings.Contains(screen, "asking the cluster") {
		t.Errorf("before the answer:\n%s", screen)
	}
	if got, want := d.answer().names(), []string{"payments", "api", "batch", "default", "web"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := d.press("<enter>").choice.Namespace; got != "web" {
		t.Errorf("chose %s", got)
	}
}

func TestFailedRefreshKeepsTheCache(t *testing.T) {
	d := drive(t, withCluster(nil, errors.New("forbidden")), 80, 24).press("<tab>").answer()
	if got := d.names(); len(got) != 4 || !strings.Contains(d.text(today), "not refreshed: forbidden") {
		t.Errorf("got:\n%s", d.text(today))
	}
}

func TestLateAnswerStaysWithItsOwnContext(t *testing.T) {
	p := fleet()
	p.Namespaces = func(c merge.Context) ([]string, func(context.Context) ([]string, error)) {
		return nil, func(context.Context) ([]string, error) { return []string{"of-" + c.Name[:4]}, nil }
	}
	d := drive(t, p, 80, 24).press("<tab><shift+tab><down><tab>")
	slices.Reverse(d.answers)
	if got := d.answer().names(); !slices.Equal(got, []string{"of-kind"}) {
		t.Errorf("got %q", got)
	}
	if got := d.press("<shift+tab><up><tab>").names(); !slices.Equal(got, []string{"of-paym"}) {
		t.Errorf("got %q", got)
	}
}

func TestNoClusterIsAskedBeforeTab(t *testing.T) {
	p, asked := fleet(), 0
	p.Namespaces = func(merge.Context) ([]string, func(context.Context) ([]string, error)) {
		asked++
		return nil, nil
	}
	if drive(t, p, 80, 24).press("pay<down><enter>"); asked != 0 {
		t.Errorf("asked %d times", asked)
	}
}
