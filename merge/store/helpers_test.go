package store_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge"
	"kcm/merge/store"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

// A fixture is a store of one file, in a folder of its own.
type fixture struct {
	*store.Store
	t    kubeconfigtest.T
	path string
}

// newFixture's folder goes with the scratch environment.
func newFixture(t kubeconfigtest.T, content string) fixture {
	t.Helper()
	dir, err := os.MkdirTemp("", "")
	must(t, err)
	f := fixture{t: t, path: filepath.Join(dir, "config")}
	f.Store = store.New(f.path)
	f.write(content)
	return f
}

func must(t kubeconfigtest.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// write changes the file as another tool would.
func (f fixture) write(content string) {
	f.t.Helper()
	must(f.t, os.WriteFile(f.path, []byte(content), 0o600))
	// The store would wait for a file that was cut short just now.
	must(f.t, os.Chtimes(f.path, time.Time{}, time.Now().Add(-time.Minute)))
}

func (f fixture) read() string {
	f.t.Helper()
	data, err := os.ReadFile(f.path)
	must(f.t, err)
	return string(data)
}

func (f fixture) want(content string) {
	f.t.Helper()
	if got := f.read(); got != content {
		f.t.Fatalf("the file is\n%s\nwant\n%s", got, content)
	}
}

func (f fixture) config() *api.Config { return kubeconfigtest.Load(f.t, []byte(f.read())) }

// update returns the file afterwards.
func (f fixture) update(cause string, build func(*merge.Plan) error) string {
	f.t.Helper()
	_, err := f.Update(context.Background(), store.Options{Cause: cause}, build)
	must(f.t, err)
	return f.read()
}

func (f fixture) add(name string) string {
	f.t.Helper()
	return f.update("add "+name, adding(name))
}

func (f fixture) use(name string) {
	f.t.Helper()
	_, err := f.Use(context.Background(), name)
	must(f.t, err)
}

func (f fixture) undo(o store.UndoOptions) store.Result {
	f.t.Helper()
	result, _, err := f.Undo(context.Background(), o)
	must(f.t, err)
	return result
}

func (f fixture) history() []store.Revision {
	f.t.Helper()
	revisions, err := f.History()
	must(f.t, err)
	return revisions
}

func (f fixture) wantRevisions(want ...int) {
	f.t.Helper()
	var got []int
	for _, r := range f.history() {
		got = append(got, r.Number)
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the history is %+v, want %v", f.history(), want)
	}
}

func (f fixture) stat() fs.FileInfo {
	f.t.Helper()
	info, err := os.Stat(f.path)
	must(f.t, err)
	return info
}

// wantTidy fails if a lock or a temporary file is left beside the kubeconfig.
func (f fixture) wantTidy() {
	f.t.Helper()
	if entries, err := os.ReadDir(filepath.Dir(f.path)); err != nil || len(entries) != 1 {
		f.t.Fatalf("the folder holds %v, %v", entries, err)
	}
}

func single(name string) string {
	return kubeconfigtest.Single(name, fmt.Sprintf("https://%s.invalid", name), "fake-"+name)
}

func adding(name string) func(*merge.Plan) error {
	return func(p *merge.Plan) error {
		return p.Import(merge.File{Path: "-", Data: []byte(single(name))}, merge.ImportOptions{})
	}
}

// batch lists clusters of these names, and prunes the others.
func batch(names ...string) merge.Batch {
	l := merge.Listing{Provider: "cloud", Scope: "east", Complete: true}
	for _, name := range names {
		l.Clusters = append(l.Clusters, merge.Cluster{ID: "id/" + name, Name: name,
			Cluster: api.Cluster{Server: "https://" + name + ".invalid"}, User: api.AuthInfo{Token: "fake-" + name}})
	}
	return merge.Batch{Listings: []merge.Listing{l}, Prune: true}
}

func (f fixture) sync(b merge.Batch) string {
	f.t.Helper()
	before, err := f.Read()
	must(f.t, err)
	return f.update("sync", func(p *merge.Plan) error { return p.Sync(before, b) })
}
