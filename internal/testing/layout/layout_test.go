// Package layout holds the order in which the packages may import each other.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

// layers lists the subjects from the top down. Each may import only those after it.
var layers = []string{
	"internal/demo", "internal/testing",
	"cmd", "tui",
	"internal/setup", "internal/doctor", "internal/terminal", "internal/guard", "internal/source", "providers",
	"internal/settings", "internal/cluster", "internal/aws",
	"merge/store", "internal/index", "merge",
	"internal/kubeconfig", "internal/guard/policy", "internal/host", "internal/text",
}

func layerOf(t *testing.T, importPath string) int {
	layer := -1
	for i, folder := range layers {
		if strings.HasPrefix(importPath+"/", "kcm/"+folder+"/") && (layer < 0 || len(folder) > len(layers[layer])) {
			layer = i
		}
	}
	if layer < 0 {
		t.Fatalf("%s is in no layer; add its subject here and to docs/architecture.md", importPath)
	}
	return layer
}

func TestImportsRunOneWay(t *testing.T) {
	testenv.SkipUnderWine(t, "go command")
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

// What a provider exports is promised for good, so it is only its Provider.
func TestProvidersExportLittle(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(), "providers", "*", "*.go"))
	if err != nil || len(files) == 0 {
		t.Fatal("found no providers:", err)
	}
	for _, path := range files {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			var name string
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil {
					return false
				}
				name = node.Name.Name
			case *ast.TypeSpec:
				name = node.Name.Name
			case *ast.ValueSpec:
				name = node.Names[0].Name
			default:
				return true
			}
			if name != "Provider" {
				t.Errorf("%s exports %s; move that under providers/internal or internal", path, name)
			}
			return false
		})
	}
}
