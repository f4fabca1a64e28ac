package tui

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"kcm/merge"
)

func named(names ...string) Picker {
	var p Picker
	for _, name := range names {
		p.Contexts = append(p.Contexts, unsynced(name))
	}
	return p
}

func wideFleet() Picker {
	p := fleet()
	p.Contexts = []merge.Context{
		eks("東京-本番クラスター", "ap-northeast-1", "本番", "管理者", "決済", "1.34", "env=prod", "チーム=決済"),
		eks("서울", "ap-northeast-2", "개발", "Admin", "", "1.33"),
		eks("🚀-launch", "us-east-1", "dev", "Admin", "web", "1.33"),
		eks("cafe\u0301", "eu-west-3", "dev", "Admin", "", "1.32"),
	}
	return p
}

func hostileFleet() Picker {
	p := named("$(touch x)", "%F{red}", "two\nlines\r", "dev\u202edorp", "bad\xff\u009b2J", "", strings.Repeat("long", 500)+"-end")
	const title = "\x1b]0;owned\a"
	c := eks("\x1b[2J", title, title, title, title, title, title+"="+title)
	c.Provider, c.Auth, c.Server, c.Current = title, title, title, true
	p.Contexts = append(p.Contexts, c)
	return p
}

func expiring() Picker {
	p := named("lapsed", "no-server")
	p.Contexts[0].CertExpiry, p.Contexts[0].CAExpiry = today.AddDate(0, 0, -3), today.AddDate(5, 0, 0)
	p.Contexts[1].Server = ""
	return p
}

func TestGoldenScreens(t *testing.T) {
	for _, tt := range []struct {
		name          string
		picker        Picker
		width, height int
		keys          string
	}{
		{"start-40x10", fleet(), 40, 10, ""},
		{"start-80x24", fleet(), 80, 24, ""},
		{"start-200x60", fleet(), 200, 60, ""},
		{"scrolled-40x10", fleet(), 40, 10, "<pgdown><down><down>"},
		{"filtered", fleet(), 120, 24, "prod eu<down>"},
		{"roles", roleFleet(), 80, 24, "<down><ctrl+r>"},
		{"no-match", fleet(), 80, 24, "zzz"},
		{"long-query-40x10", fleet(), 40, 10, "payments eu-west-1 staging team=payments admin"},
		{"expires-soon", fleet(), 80, 24, "kind"},
		{"expired-40x10", expiring(), 40, 10, ""},
		{"no-server", expiring(), 80, 24, "<down>"},
		{"namespaces", fleet(), 80, 24, "payments eu live<tab>"},
		{"namespaces-40x10", fleet(), 40, 10, "payments eu live<tab>mon"},
		{"namespaces-unreachable", withCluster(nil, errors.New("cannot reach the server\nmore")), 80, 24, "<tab>new-team"},
		{"wide", wideFleet(), 120, 24, "<down><down>"},
		{"wide-40x10", wideFleet(), 40, 10, "東京"},
		{"hostile", hostileFleet(), 120, 24, ""},
		{"empty-40x10", Picker{}, 40, 10, ""},
		{"two-thousand", largeFleet(2000), 120, 24, "ledger eu-west prod<pgdown>"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			golden(t, tt.name+".txt", drive(t, tt.picker, tt.width, tt.height).press(tt.keys).answer().text(today))
		})
	}
}

// See these with "cat".
func TestGoldenStyles(t *testing.T) {
	for name, noColor := range map[string]string{"colour.ansi": "", "no-color.ansi": "1"} {
		t.Setenv("NO_COLOR", noColor)
		golden(t, name, drive(t, fleet(), 100, 24).press("pay eu<down>").styled())
	}
}

func TestNoColorLosesNoMeaning(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[(\d+;)*(3|4|9|10)\d[;m]`)
	t.Setenv("NO_COLOR", "")
	with := drive(t, fleet(), 100, 24).press("pay")
	t.Setenv("NO_COLOR", "1")
	without := drive(t, fleet(), 100, 24).press("pay")
	if !colour.MatchString(with.styled()) || colour.MatchString(without.styled()) {
		t.Errorf("with colour:\n%q\nwithout:\n%q", with.styled(), without.styled())
	}
	if with.text(today) != without.text(today) {
		t.Errorf("the text differs:\n%s\n%s", with.text(today), without.text(today))
	}
}

func TestResizeKeepsTheFilterAndTheCursor(t *testing.T) {
	d := drive(t, fleet(), 200, 60).press("eks<pgdown>")
	want := d.list().selected().name
	d.resize(40, 10)
	if screen := d.text(today); !strings.Contains(screen, "❯ eks") || !strings.Contains(screen, "▸") || !strings.Contains(screen, "─ "+want[:9]) {
		t.Errorf("want the cursor on %s:\n%s", want, screen)
	}
	if d.press("<enter>"); d.choice.Context.Name != want {
		t.Errorf("chose %s, want %s", d.choice.Context.Name, want)
	}
}

func TestFrameHeightDoesNotFollowTheFilter(t *testing.T) {
	d := drive(t, fleet(), 80, 24)
	want := len(d.frame(today).lines)
	for _, key := range "payz" {
		if got := len(d.press(string(key)).frame(today).lines); got != want {
			t.Errorf("after %c the frame has %d lines, not %d", key, got, want)
		}
	}
}

func TestAnyFrameFitsAndHoldsOnlyTextAndStyles(t *testing.T) {
	style := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x1b[31m", "İstanbul", "\xff", "👩‍👩‍👧", "本番", "prod", "\t"}))
	keys := rapid.SampledFrom(strings.Fields("<down> <up> <pgdown> <pgup> <tab> <shift+tab> <left> <backspace> <ctrl+w> <ctrl+y> <ctrl+r> ! = , ( e p 本 İ \x1b"))
	rapid.Check(t, func(r *rapid.T) {
		p := rapid.SampledFrom([]Picker{{}, fleet(), roleFleet(), wideFleet(), hostileFleet()}).Draw(r, "fleet")
		w := rapid.SliceOfN(word, 5, 5).Draw(r, "words")
		if rapid.Bool().Draw(r, "another") {
			p.Contexts = append([]merge.Context{eks(w[0], w[1], "a"+w[2], w[3], w[4], w[1], w[2]+"="+w[0])}, p.Contexts...)
			p.Query = w[rapid.IntRange(0, 4).Draw(r, "query")]
		}
		d := drive(t, p, rapid.IntRange(1, 220).Draw(r, "width"), rapid.IntRange(1, 70).Draw(r, "height"))
		for _, key := range rapid.SliceOfN(keys, 1, 8).Draw(r, "keys") {
			f := d.press(key).frame(today)
			if len(f.lines) == 0 || len(f.lines) > d.size.height || f.cursor < 0 || f.cursor > d.size.usable() {
				r.Fatalf("%d lines, with the cursor at %d", len(f.lines), f.cursor)
			}
			for _, line := range f.lines {
				bare := style.ReplaceAllString(line, "")
				if ansi.StringWidth(line) > d.size.usable() || !utf8.ValidString(bare) ||
					strings.ContainsFunc(bare, func(c rune) bool { return unicode.In(c, unicode.Cc, unicode.Bidi_Control) }) {
					r.Fatalf("got the line %q", line)
				}
			}
		}
	})
}
