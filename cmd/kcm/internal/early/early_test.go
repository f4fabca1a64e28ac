package early

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Each of these starts late, and so would let the large libraries start first.
func TestItWaitsForNoLatePackage(t *testing.T) {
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
