package early

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

// Each of these starts late, and so would let the large libraries start first.
func TestItWaitsForNoLatePackage(t *testing.T) {
	testenv.SkipUnderWine(t, "go command")
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, late := range []string{"net", "regexp", "text/template"} {
		if slices.Contains(strings.Fields(string(output)), late) {
			t.Errorf("it imports %s", late)
		}
	}
}
