// Package layout holds the order in which the packages may import each other.
package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

// layers lists the subjects from the top down. Each may import only those after it.
var layers = []string{
	"internal/demo", "internal/testing",
	"cmd", "tui",
	"internal/doctor", "internal/terminal", "internal/guard", "internal/source", "providers",
	"internal/settings", "internal/cluster", "internal/aws",
	"merge/store", "internal/index", "merge",
	"internal/kubeconfig", "internal/host", "internal/text",
}

func layerOf(t *testing.T, importPath string) int {
	layer := slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(importPath+"/", "kcm/"+folder+"/") })
	if layer < 0 {
		t.Fatalf("%s is in no layer; add its subject here and to docs/architecture.md", importPath)
	}
	return layer
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Root()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from := layerOf(t, paths[0])
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, "kcm/") && layerOf(t, imported) < from {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}
