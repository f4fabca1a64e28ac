package columns

import (
	"strings"
	"testing"
)

func TestInforms(t *testing.T) {
	names := []string{"api.eu", "web.eu", "api.us", "kind"}
	for values, want := range map[string]bool{
		"1.33,1.33,1.29,": true,
		"eks,eks,eks,":    false,
		"eu,eu,us,":       false,
		"eu,eu,us,moon":   true,
		",shop,,":         true,
		",,,":             false,
	} {
		if got := Informs(names, strings.Split(values, ",")); got != want {
			t.Errorf("%s: got %v", values, got)
		}
	}
}
