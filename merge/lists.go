package merge

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/client-go/tools/clientcmd/api"
	v1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
)

// A list is one of a kubeconfig's three lists of named entries.
type list[T any] struct {
	key, kind string
	of        func(*api.Config) map[string]*T
	// encode gives one form to all entries that mean the same.
	encode func(*T) (*yamledit.Node, error)
}

var (
	clusters = list[api.Cluster]{"clusters", "cluster", func(c *api.Config) map[string]*api.Cluster { return c.Clusters },
		func(c *api.Cluster) (*yamledit.Node, error) { return encode(c, v1.Convert_api_Cluster_To_v1_Cluster) }}
	contexts = list[api.Context]{"contexts", "context", func(c *api.Config) map[string]*api.Context { return c.Contexts },
		func(c *api.Context) (*yamledit.Node, error) { return encode(c, v1.Convert_api_Context_To_v1_Context) }}
	users = list[api.AuthInfo]{"users", "user", func(c *api.Config) map[string]*api.AuthInfo { return c.AuthInfos }, encodeUser}
)

func encode[T, V any](entry *T, convert func(*T, *V, conversion.Scope) error) (*yamledit.Node, error) {
	var external V
	if err := convert(entry, &external, nil); err != nil {
		return nil, err
	}
	data, err := json.Marshal(external)
	if err != nil {
		return nil, err
	}
	return yamledit.FromJSON(data)
}

func encodeUser(u *api.AuthInfo) (*yamledit.Node, error) {
	n, err := encode(u, func(in *api.AuthInfo, out *v1.AuthInfo, s conversion.Scope) error {
		err := v1.Convert_api_AuthInfo_To_v1_AuthInfo(in, out, s)
		if out.Exec != nil {
			v1.SetDefaults_ExecConfig(out.Exec)
		}
		return err
	})
	if err != nil || u.Exec == nil {
		return n, err
	}
	exec := n.Edit("exec", yamledit.Mapping)
	isUnset := map[string]bool{
		"args":               len(u.Exec.Args) == 0,
		"env":                len(u.Exec.Env) == 0,
		"provideClusterInfo": !u.Exec.ProvideClusterInfo,
	}
	for key, unset := range isUnset {
		if unset {
			exec.Delete(key)
		}
	}
	return n.Copy(), nil
}

// same reports whether two entries mean the same to kubectl.
func (l list[T]) same(a, b *T) bool {
	if a == nil || b == nil || reflect.DeepEqual(a, b) {
		return (a == nil) == (b == nil)
	}
	x, errA := l.encode(a)
	y, errB := l.encode(b)
	return errA == nil && errB == nil && yamledit.Equal(x, y)
}

func (l list[T]) sameIn(a, b *api.Config) bool { return maps.EqualFunc(l.of(a), l.of(b), l.same) }

// find returns the entry that kubectl would use, and the file that owns it.
func (l list[T]) find(p *Plan, name string) (*T, *document) {
	if d, ok := kubeconfig.Winner(p.docs, func(d *document) bool { return l.of(d.after)[name] != nil }); ok {
		return l.of(d.after)[name], d
	}
	return nil, nil
}

func (l list[T]) merged(configs []*api.Config) map[string]*T {
	return kubeconfig.Merged(configs, func(c *api.Config) iter.Seq2[string, *T] { return maps.All(l.of(c)) })
}

func (l list[T]) get(p *Plan, name string) *T {
	entry, _ := l.find(p, name)
	return entry
}

func (l list[T]) names(p *Plan) []string {
	var names []string
	for _, d := range p.docs {
		names = slices.AppendSeq(names, maps.Keys(l.of(d.after)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// put replaces the entry in the file that owns it, or adds it.
func (l list[T]) put(p *Plan, name string, entry *T) {
	_, d := l.find(p, name)
	if d == nil {
		d = p.home()
	}
	l.of(d.after)[name] = entry
}

func (l list[T]) remove(p *Plan, name string) {
	if _, d := l.find(p, name); d != nil {
		delete(l.of(d.after), name)
	}
}

// rename moves an entry to a free name, keeping its place in its file.
func (l list[T]) rename(p *Plan, from, to string) {
	entry, d := l.find(p, from)
	delete(l.of(d.after), from)
	l.of(d.after)[to] = entry
	for old, name := range d.renamed {
		if old.list == l.key && name == from {
			d.renamed[old] = to
			return
		}
	}
	d.renamed[entryName{l.key, from}] = to
}

// references counts, for each cluster and user name, the contexts that need it.
// Shadowed contexts count: they work when their file is used alone.
func (p *Plan) references() map[entryName]int {
	count := map[entryName]int{}
	for _, d := range p.docs {
		for _, c := range d.after.Contexts {
			count[entryName{clusters.key, c.Cluster}]++
			count[entryName{users.key, c.AuthInfo}]++
		}
	}
	return count
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
