package index

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/merge"
)

// A View is a list of files, merged as kubectl merges them: the first to hold a
// name wins.
type View []*File

// An Entry is a context with what kcm knows of its cluster and user.
type Entry struct {
	merge.Context
	// Fingerprint is that of the cluster, or "" if there is no such cluster.
	Fingerprint string
	// Extended says that the context has other tools' extensions. The index
	// leaves them out, because they may hold secrets.
	Extended bool
}

// Load returns the view of the files at absolute paths.
func Load(paths []string) (View, error) {
	v := make(View, len(paths))
	for i, path := range paths {
		var err error
		if v[i], err = Open(path); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Current returns the name of the current context, or "".
func (v View) Current() string {
	if f, ok := kubeconfig.Winner(v, func(f *File) bool { return f.current != "" }); ok {
		return f.current
	}
	return ""
}

// Sum stands for the content of the files.
func (v View) Sum() string {
	var sum string
	for _, f := range v {
		sum += fmt.Sprintf("%016x%016x", f.content.Hi, f.content.Lo)
	}
	return sum
}

func (v View) load() error {
	for _, f := range v {
		if err := f.load(); err != nil {
			return err
		}
	}
	return nil
}

// Names returns the names of the contexts, sorted.
func (v View) Names() ([]string, error) {
	if err := v.load(); err != nil {
		return nil, err
	}
	var names []string
	for _, f := range v {
		for name := range f.body.contexts.all {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Find returns a context, and whether there is one of that name.
func (v View) Find(name string) (Entry, bool, error) {
	if err := v.load(); err != nil {
		return Entry{}, false, err
	}
	record, f := v.find(contextsOf, name)
	if f == nil {
		return Entry{}, false, nil
	}
	e := decodeContext(name, record, f.Path)
	e.Current = name != "" && name == v.Current()
	return e, true, v.Resolve(&e)
}

func contextsOf(f *File) table { return f.body.contexts }
func clustersOf(f *File) table { return f.body.clusters }
func usersOf(f *File) table    { return f.body.users }

// find returns the record that kubectl would use and its file, which is nil if there is none.
func (v View) find(of func(*File) table, name string) (record reader, owner *File) {
	owner, _ = kubeconfig.Winner(v, func(f *File) (found bool) {
		record, found = of(f).find(name)
		return found
	})
	return record, owner
}

func (v View) merged(of func(*File) table) map[string]reader {
	return kubeconfig.Merged(v, func(f *File) iter.Seq2[string, reader] { return of(f).all })
}

// Need is [View.Find] that fails, naming the nearest, if there is no such context.
func (v View) Need(name string) (Entry, error) {
	e, ok, err := v.Find(name)
	if err != nil || ok {
		return e, err
	}
	names, _ := v.Names() // Find has loaded all that this needs
	return e, text.NoContext(name, names)
}

// Resolve fills in e from the cluster and user that it names.
func (v View) Resolve(e *Entry) error {
	if err := v.load(); err != nil {
		return err
	}
	if record, f := v.find(clustersOf, e.Cluster); f != nil {
		e.decodeCluster(record)
	}
	if record, f := v.find(usersOf, e.User); f != nil {
		e.decodeUser(record)
	}
	return nil
}

// Contexts returns every context, sorted by name.
func (v View) Contexts() ([]merge.Context, error) {
	if err := v.load(); err != nil {
		return nil, err
	}
	clusters, users := v.merged(clustersOf), v.merged(usersOf)
	all, current := make([]merge.Context, 0, len(clusters)), v.Current()
	for _, f := range v {
		for name, record := range f.body.contexts.all {
			e := decodeContext(name, record, f.Path)
			e.Current = name != "" && name == current
			e.decodeCluster(clusters[e.Cluster])
			e.decodeUser(users[e.User])
			all = append(all, e.Context)
		}
	}
	if len(v) > 1 {
		slices.SortStableFunc(all, func(a, b merge.Context) int { return strings.Compare(a.Name, b.Name) })
		all = slices.CompactFunc(all, func(a, b merge.Context) bool { return a.Name == b.Name })
	}
	return all, nil
}
