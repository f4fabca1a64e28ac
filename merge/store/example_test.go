package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"kcm/merge"
	"kcm/merge/store"
)

// Another tool overwrites a kubeconfig, and an undo brings it back.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, path := context.Background(), filepath.Join(dir, "config")
	s := store.New(path)

	lab := merge.File{Path: "lab.yaml", Data: []byte(`
clusters: [{name: lab, cluster: {server: "https://lab.example"}}]
contexts: [{name: lab, context: {cluster: lab}}]
`)}
	_, err = s.Update(ctx, store.Options{Cause: "import lab.yaml"}, func(p *merge.Plan) error {
		return p.Import(lab, merge.ImportOptions{})
	})
	if err != nil {
		log.Fatal(err)
	}

	other := []byte(`
clusters: [{name: kind, cluster: {server: "https://127.0.0.1:6443"}}]
contexts: [{name: kind, context: {cluster: kind}}]
`)
	if err := os.WriteFile(path, other, 0o600); err != nil {
		log.Fatal(err)
	}
	if _, _, err := s.Undo(ctx, store.UndoOptions{}); err != nil {
		log.Fatal(err)
	}

	revisions, err := s.History()
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range revisions {
		fmt.Printf("%d: %s (%s)\n", r.Number, r.Summary, r.Cause)
	}
	// Output:
	// 1: empty or missing (as kcm found it)
	// 3: added kind; removed lab (changed outside kcm)
	// 4: added lab (import lab.yaml)
}
