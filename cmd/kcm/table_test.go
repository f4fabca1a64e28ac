package main

import (
	"strings"
	"testing"
)

func TestATableFitsTheTerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	const name, command = "api.eu-west-1.payments", "kcm rm one two three"
	for _, c := range []struct {
		header, cell string
		room         int
		want         string
	}{
		{"ID CAUSE OK", command, 0, "ID  CAUSE                 OK|1   x                     y|2   kcm rm one two three  yes"},
		{"ID CAUSE OK", command, 25, "ID  CAUSE  OK|1   x  y|2   kcm rm one two three|    yes"},
		{"ID NAME OK", name, 27, "ID  NAME                OK|1   x                   y|2   api.eu-w….payments  yes"},
		{"", command, 21, "1  x  y|2  kcm rm one two|   three|    yes"},
	} {
		var header []string
		if c.header != "" {
			header = strings.Fields(c.header)
		}
		got := tableText(header, []row{{plain, []string{"1", "x", "y"}}, {plain, []string{"2", c.cell, "yes"}}}, c.room)
		if got != strings.ReplaceAll(c.want, "|", "\n")+"\n" {
			t.Errorf("in %d cells, got:\n%s", c.room, got)
		}
	}
}
