package merge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

// A world is a list of kubeconfigs in memory.
type world struct {
	t     kubeconfigtest.T
	files []merge.File
	// wrote holds the paths that the last plan changed.
	wrote []string
}

func newWorld(t kubeconfigtest.T, texts ...string) *world {
	w := &world{t: t}
	for i, text := range texts {
		w.files = append(w.files, merge.File{Path: fmt.Sprintf("/kube/file%d", i), Data: []byte(text)})
	}
	return w
}

func (w *world) try(build func(*merge.Plan) error) ([]merge.Change, error) {
	p := merge.NewPlan(w.files)
	if err := build(p); err != nil {
		return nil, err
	}
	writes, err := p.Writes()
	w.files, w.wrote = slices.Clone(w.files), nil
	for _, write := range writes {
		i := slices.IndexFunc(w.files, func(f merge.File) bool { return f.Path == write.Path })
		w.files[i], w.wrote = merge.File{Path: write.Path, Data: write.New}, append(w.wrote, write.Path)
	}
	return p.Changes(), err
}

func (w *world) apply(build func(*merge.Plan) error) []merge.Change {
	w.t.Helper()
	changes, err := w.try(build)
	if err != nil {
		w.t.Fatalf("%v\nfile:\n%s", err, w.text())
	}
	return changes
}

func (w *world) sync(batches ...merge.Batch) []merge.Change {
	w.t.Helper()
	return w.apply(func(p *merge.Plan) error { return p.Sync(w.files, batches...) })
}

func (w *world) importText(path, text string, o merge.ImportOptions) []merge.Change {
	w.t.Helper()
	return w.apply(func(p *merge.Plan) error { return p.Import(merge.File{Path: path, Data: []byte(text)}, o) })
}

func (w *world) text() string { return string(w.files[0].Data) }

// config returns the first file as clientcmd reads it.
func (w *world) config() *api.Config {
	w.t.Helper()
	return kubeconfigtest.Load(w.t, w.files[0].Data)
}

// edit changes the first file as kubectl does, by writing all of it anew.
func (w *world) edit(change func(*api.Config)) {
	config := w.config()
	change(config)
	w.files = slices.Clone(w.files)
	w.files[0].Data = []byte(kubeconfigtest.Write(w.t, config))
}

// route returns where a context of the first file leads.
func (w *world) route(name string) (*api.Cluster, *api.AuthInfo) {
	w.t.Helper()
	config := w.config()
	c := config.Contexts[name]
	if c == nil || config.Clusters[c.Cluster] == nil || config.AuthInfos[c.AuthInfo] == nil {
		w.t.Fatalf("context %q is missing or dangles:\n%s", name, w.text())
	}
	return config.Clusters[c.Cluster], config.AuthInfos[c.AuthInfo]
}

func (w *world) wantRoute(name, server, token string) {
	w.t.Helper()
	if cluster, user := w.route(name); cluster.Server != server || user.Token != token {
		w.t.Fatalf("context %q leads to %s with %q, want %s with %q", name, cluster.Server, user.Token, server, token)
	}
}

func (w *world) wantContexts(want ...string) {
	w.t.Helper()
	if got := keys(w.config().Contexts); !slices.Equal(got, want) {
		w.t.Fatalf("contexts are %q, want %q", got, want)
	}
}

func (w *world) wantNoWrite() {
	w.t.Helper()
	if len(w.wrote) > 0 {
		w.t.Fatalf("wrote %s, want no write:\n%s", w.wrote, w.text())
	}
}

// wantChanges takes each change as "ACTION CONTEXT", separated by commas.
func wantChanges(t kubeconfigtest.T, changes []merge.Change, want string) {
	t.Helper()
	var got []string
	for _, c := range changes {
		got = append(got, strings.TrimSpace(string(c.Action)+" "+c.Context))
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("changes are %+v, want %s", changes, want)
	}
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func server(name string) string { return "https://" + name + ".invalid" }

// single returns a file with one context, whose token is "fake-NAME".
func single(name string) string { return kubeconfigtest.Single(name, server(name), "fake-"+name) }

// found returns a cluster as a provider lists it.
func found(name string) merge.Cluster {
	return merge.Cluster{
		ID: "id/" + name, Name: name,
		Cluster: api.Cluster{Server: server(name), CertificateAuthorityData: []byte("ca")},
		User: api.AuthInfo{Exec: &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "helper", Args: []string{"token", name},
			Env: []api.ExecEnvVar{{Name: "AWS_PROFILE", Value: "dev"}}}},
		Facts: map[string]string{"version": "1.30"},
	}
}

// listed returns a complete listing of one scope.
func listed(clusters ...merge.Cluster) merge.Batch {
	return merge.Batch{Listings: []merge.Listing{{Provider: "cloud", Scope: "east", Clusters: clusters, Complete: true}}}
}
