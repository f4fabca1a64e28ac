package decode

import "testing"

func TestText(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "a": "a", "\xef\xbb\xbf": "", "\xef\xbb\xbfé\r\n": "é\r\n", "a\xef\xbb\xbf": "a\ufeff", "\xe9 latin": "\xe9 latin",
		"\xff\xfe\xe9\x00a\x00": "éa", "\xfe\xff\x00\xe9\x00a": "éa", "\xff\xfea\x00b": "a\ufffd",
	} {
		if got := string(Text([]byte(saved))); got != want {
			t.Errorf("%q gave %q", saved, got)
		}
	}
}
