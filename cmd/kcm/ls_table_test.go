package main

import (
	"slices"
	"strings"
	"testing"

	"kcm/internal/text/columns"
	"kcm/merge"
)

func TestLsDropsWhatTellsLeastUntilItFits(t *testing.T) {
	context := func(region, account, namespace, version string) listed {
		return listed{Context: merge.Context{
			Name: "checkout-service." + region + "." + account + ".ReadOnly", Namespace: namespace,
			Facts: map[string]string{"region": region, "accountName": account, "role": "ReadOnly", "version": version},
		}}
	}
	all := []listed{
		context("ap-southeast-2", "payments-staging", "shop", "1.33"),
		context("eu-west-1", "payments-prod", "orders", "1.29"),
	}
	all[0].Current, all[1].Protected = true, true
	for room, want := range map[int]string{
		200: "CURRENT NAME NAMESPACE VERSION PROTECTED",
		95:  "NAME NAMESPACE VERSION PROTECTED",
		80:  "NAME VERSION PROTECTED",
		40:  "NAME PROTECTED",
	} {
		table := lsColumns(false, true)
		for _, col := range table {
			col.fill(all)
		}
		var titles []string
		total := -columnGap
		for _, col := range fitColumns(table, room) {
			if col.width > 0 {
				titles = append(titles, col.title)
				widest := slices.MaxFunc(append(col.cells, col.title), func(a, b string) int { return columns.Width(a) - columns.Width(b) })
				total += columns.Width(widest) + columnGap
			}
		}
		if got := strings.TrimSpace(strings.Join(titles, " ")); got != want || total > room {
			t.Errorf("in %d cells: got %q, which takes %d; want %q", room, got, total, want)
		}
	}
}
