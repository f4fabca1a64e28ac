//go:build !portable

package memory

import (
	"testing"

	"kcm/internal/testing/testenv"
)

func TestTheLowestGroupLimitHolds(t *testing.T) {
	env := testenv.New(t)
	env.Write(t, "pod/memory.max", "500\n")
	env.Write(t, "pod/job/memory.max", "max\n")
	env.Write(t, "memory/memory.limit_in_bytes", "700\n")
	for groups, want := range map[string]int64{
		"0::/pod/job\n": 500, "3:cpu:/pod\n4:memory:/docker/a\n": 700, "0::/\n": 1000, "": 1000,
	} {
		if got := groupLimit(env.Home, groups, 1000); got != want {
			t.Errorf("%q: got %d", groups, got)
		}
	}
}
