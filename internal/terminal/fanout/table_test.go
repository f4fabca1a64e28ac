package fanout

import (
	"strings"
	"testing"
)

func TestJoin(t *testing.T) {
	for name, c := range map[string]struct{ a, b, want string }{
		"spaces in headers and cells": {
			"LAST SEEN   MESSAGE\n5m          pulled  twice   over\n", "LAST SEEN           MESSAGE\n2m (x3 over 10m)    héllo\n",
			"CONTEXT|LAST SEEN|MESSAGE\na|5m|pulled  twice   over\nb|2m (x3 over 10m)|héllo\n"},
		"empty cells": {
			"CURRENT   NAME   CLASS   AGE\n          wéb            1d\n*         db     fast\n", "",
			"CONTEXT|CURRENT|NAME|CLASS|AGE\na||wéb||1d\na|*|db|fast|\n"},
		"helm": {
			"NAME\tUPDATED\tAPP VERSION\n", "NAME\tUPDATED         \tAPP VERSION\r\nweb \t2026-01-02 10:00\t           \r\n",
			"CONTEXT|NAME|UPDATED|APP VERSION\nb|web|2026-01-02 10:00|\n"},
		"several tables": {
			"NAME    READY\npod/x   1/1\n\nNAME        TYPE\nservice/y   ClusterIP\n", "NAME        TYPE\nservice/z   NodePort\n",
			"CONTEXT|NAME|READY\na|pod/x|1/1\nCONTEXT|NAME|TYPE\na|service/y|ClusterIP\nb|service/z|NodePort\n"},
		"columns that widen midway": {
			"NAME   CPU(cores)   AGE\nx      1m           1d\na-longer-name   2m           2d\n", "",
			"CONTEXT|NAME|CPU(cores)|AGE\na|x|1m|1d\na|a-longer-name|2m|2d\n"},
		"one column": {"NAME\nx\n", "NAME\ny\n", "CONTEXT|NAME\na|x\nb|y\n"},
		"no header":  {"web   1/1\ndb    0/1\n", "OK", "a|web   1/1\na|db    0/1\nb|OK\n"},
		"no table":   {"Name:   Web\nLabels: none\n", "", "a|Name:   Web\na|Labels: none\n"},
	} {
		var got strings.Builder
		for _, table := range Join([]Result{{Name: "a", Stdout: c.a}, {Name: "b", Stdout: c.b}}) {
			if table.Header != nil {
				got.WriteString("CONTEXT|" + strings.Join(table.Header, "|") + "\n")
			}
			for _, row := range table.Rows {
				got.WriteString(strings.Join(row, "|") + "\n")
			}
		}
		if got.String() != c.want {
			t.Errorf("%s: got\n%s", name, &got)
		}
	}
}

func TestATableIsAlignedByCellsAndCannotSteerTheTerminal(t *testing.T) {
	table := Table{Header: []string{"NAME", "AGE"}, Rows: [][]string{{"東京", "", "1d"}, {"b", "x\x1b", ""}}}
	if got, want := table.String(), "CONTEXT   NAME    AGE\n東京              1d\nb         x\\x1b\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}
