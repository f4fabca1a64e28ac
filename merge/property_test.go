package merge_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge"
)

func drawWorld(t *rapid.T) *world { return newWorld(t, string(kubeconfigtest.File().Draw(t, "file"))) }

// routes returns, for each context, all that kubectl would use of it but its names.
func routes(t kubeconfigtest.T, config *api.Config) map[string]string {
	all := map[string]string{}
	for name, c := range config.Contexts {
		all[name] = c.Namespace + "\n" + route(t, config.Clusters[c.Cluster], config.AuthInfos[c.AuthInfo])
	}
	return all
}

func route(t kubeconfigtest.T, cluster *api.Cluster, user *api.AuthInfo) string {
	if cluster == nil || user == nil {
		return "dangling"
	}
	cluster, user = cluster.DeepCopy(), user.DeepCopy()
	cluster.Extensions, user.Extensions = nil, nil
	return kubeconfigtest.Write(t, &api.Config{Clusters: map[string]*api.Cluster{"": cluster}, AuthInfos: map[string]*api.AuthInfo{"": user}})
}

// drawEdit makes one edit to a model with plain map operations, and returns the same for a plan.
func drawEdit(t *rapid.T, model *api.Config) func(*merge.Plan) error {
	name := rapid.SampledFrom(keys(model.Contexts)).Draw(t, "context")
	c := model.Contexts[name]
	switch rapid.SampledFrom([]string{"use", "namespace", "rename", "remove", "put"}).Draw(t, "edit") {
	case "use":
		model.CurrentContext = name
		return func(p *merge.Plan) error { return p.Use(name) }
	case "namespace":
		c.Namespace = rapid.SampledFrom([]string{"", "web", "on", "1e3"}).Draw(t, "namespace")
		return func(p *merge.Plan) error { return p.SetNamespace(name, c.Namespace) }
	case "rename":
		to := kubeconfigtest.Name().Filter(func(to string) bool { return model.Contexts[to] == nil }).Draw(t, "to")
		delete(model.Contexts, name)
		if model.Contexts[to] = c; model.CurrentContext == name {
			model.CurrentContext = to
		}
		return func(p *merge.Plan) error { return p.Rename(name, to) }
	case "put":
		user := kubeconfigtest.User().Draw(t, "user")
		model.AuthInfos[c.AuthInfo] = user
		return func(p *merge.Plan) error {
			return p.Put(&api.Config{AuthInfos: map[string]*api.AuthInfo{c.AuthInfo: user}})
		}
	}
	if delete(model.Contexts, name); model.CurrentContext == name {
		model.CurrentContext = ""
	}
	others := slices.Collect(maps.Values(model.Contexts))
	if !slices.ContainsFunc(others, func(o *api.Context) bool { return o.Cluster == c.Cluster }) {
		delete(model.Clusters, c.Cluster)
	}
	if !slices.ContainsFunc(others, func(o *api.Context) bool { return o.AuthInfo == c.AuthInfo }) {
		delete(model.AuthInfos, c.AuthInfo)
	}
	return func(p *merge.Plan) error { return p.Remove(name) }
}

func TestClientcmdReadsExactlyWhatWasMeant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		model := w.config()
		for n := 0; n < 4 && len(model.Contexts) > 0; n++ {
			before := w.files[0]
			w.apply(drawEdit(t, model))
			if got, want := kubeconfigtest.Write(t, w.config()), kubeconfigtest.Write(t, model); got != want {
				t.Fatalf("clientcmd reads\n%s\nwant\n%s\nfile:\n%s", got, want, w.text())
			}
			if diff := (merge.Write{File: before, New: w.files[0].Data}).Diff(); strings.Contains(diff, kubeconfigtest.Secret) {
				t.Fatalf("the diff shows a secret:\n%s", diff)
			}
		}
	})
}

func drawBatch(t *rapid.T) merge.Batch {
	var clusters []merge.Cluster
	for _, n := range rapid.SliceOfNDistinct(rapid.IntRange(0, 3), 0, 3, rapid.ID).Draw(t, "clusters") {
		c := found(fmt.Sprint("synced", n))
		c.Cluster.Server, c.User = server(fmt.Sprint("s", rapid.IntRange(0, 2).Draw(t, "server"))), *kubeconfigtest.User().Draw(t, "user")
		c.Tags = rapid.MapOfN(kubeconfigtest.Name(), kubeconfigtest.Name(), 0, 2).Draw(t, "tags")
		clusters = append(clusters, c)
	}
	return pruning(clusters...)
}

func TestSyncsWriteWhatWasFoundAndThenNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		theirs, comments := routes(t, w.config()), bytes.Count(w.files[0].Data, []byte("# "))
		for range 3 {
			b, want := drawBatch(t), maps.Clone(theirs)
			for _, c := range b.Listings[0].Clusters {
				want[c.Name] = "\n" + route(t, &c.Cluster, &c.User)
			}
			w.sync(b)
			if got := routes(t, w.config()); !maps.EqualFunc(got, want, sameLines) {
				t.Fatalf("contexts are\n%q\nwant\n%q", got, want)
			}
			// With no current context, a sync of one cluster sets it.
			if len(b.Listings[0].Clusters) != 1 || w.config().CurrentContext != "" {
				w.sync(b)
				w.wantNoWrite()
			}
		}
		if left := bytes.Count(w.files[0].Data, []byte("# ")); left < comments {
			t.Fatalf("%d of %d comments are left:\n%s", left, comments, w.text())
		}
	})
}

// sameLines allows for exec variables in another order.
func sameLines(a, b string) bool {
	return slices.Equal(slices.Sorted(strings.Lines(a)), slices.Sorted(strings.Lines(b)))
}

func TestImportAddsEveryContextAndRepointsNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, incoming := drawWorld(t), drawWorld(t)
		before, want := w.config(), incoming.config()
		if len(want.Contexts) == 0 {
			return
		}
		changes := w.importText("/in/new.yaml", incoming.text(), merge.ImportOptions{})
		for name, c := range before.Contexts {
			if cluster, _ := w.route(name); route(t, cluster, &api.AuthInfo{}) != route(t, before.Clusters[c.Cluster], &api.AuthInfo{}) {
				t.Fatalf("context %q now leads to another cluster:\n%s", name, w.text())
			}
		}
		for i, name := range keys(want.Contexts) {
			cluster, user := w.route(changes[i].Context)
			if c := want.Contexts[name]; route(t, cluster, user) != route(t, want.Clusters[c.Cluster], want.AuthInfos[c.AuthInfo]) {
				t.Fatalf("context %q arrived as %+v, which leads elsewhere:\n%s", name, changes[i], w.text())
			}
		}
		w.importText("/in/new.yaml", incoming.text(), merge.ImportOptions{})
		w.wantNoWrite()
	})
}

func TestAnExportComesBackAsNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, secrets := drawWorld(t), rapid.Bool().Draw(t, "secrets")
		if len(w.config().Contexts) == 0 {
			return
		}
		text := export(t, w.files, secrets, rapid.SliceOfN(rapid.SampledFrom(keys(w.config().Contexts)), 1, 3).Draw(t, "names")...)
		if !secrets && strings.Contains(text, kubeconfigtest.Secret) {
			t.Fatalf("a secret is in\n%s", text)
		}
		w.importText("-", text, merge.ImportOptions{})
		w.wantNoWrite()
	})
}

func TestRepairOfJoinedFilesLosesNoRoute(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := kubeconfigtest.Config().Draw(t, "first"), kubeconfigtest.Config().Draw(t, "second")
		w := newWorld(t, kubeconfigtest.Write(t, a)+rapid.SampledFrom([]string{"", "---\n"}).Draw(t, "joint")+kubeconfigtest.Write(t, b))
		seen := routes(t, w.config())
		w.apply(repair)
		after := routes(t, w.config())
		for name, want := range seen {
			if after[name] != want {
				t.Fatalf("context %q changed:\n%s", name, w.text())
			}
		}
		for _, part := range []*api.Config{a, b} {
			for name, want := range routes(t, part) {
				if !slices.Contains(slices.Collect(maps.Values(after)), want) {
					t.Fatalf("context %q was lost:\n%s", name, w.text())
				}
			}
		}
	})
}

func TestKeepNewLosesNoContextOfEitherState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, earlier := drawWorld(t), drawWorld(t)
		today := w.config()
		w.restore(earlier.text(), true)
		after := w.config()
		for name, c := range earlier.config().Contexts {
			if cluster, _ := w.route(name); cluster.Server != earlier.config().Clusters[c.Cluster].Server {
				t.Fatalf("context %q leads to another cluster:\n%s", name, w.text())
			}
		}
		var all []string
		for _, c := range after.Contexts {
			all = append(all, route(t, after.Clusters[c.Cluster], after.AuthInfos[c.AuthInfo]))
		}
		for name, c := range today.Contexts {
			if !slices.Contains(all, route(t, today.Clusters[c.Cluster], today.AuthInfos[c.AuthInfo])) {
				t.Fatalf("today's context %q was lost:\n%s", name, w.text())
			}
		}
	})
}

// FuzzUntrustedFile feeds any bytes to all that takes a file which kubectl may refuse.
func FuzzUntrustedFile(f *testing.F) {
	for _, s := range kubeconfigtest.Samples(f) {
		f.Add(s.Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := merge.File{Path: "/kube/file0", Data: data}
		before, errBefore := merge.Load(file)
		w := newWorld(t, string(data))
		if _, err := w.try(repair); err == nil && len(w.wrote) > 0 {
			after, err := merge.Load(w.files[0])
			if err != nil {
				t.Fatalf("the repair is unreadable: %v", err)
			}
			if errBefore == nil && len(after.Contexts) < len(before.Contexts) {
				t.Fatalf("the repair lost a context:\n%s", w.text())
			}
		}
		if diff := (merge.Write{File: file, New: w.files[0].Data}).Diff(); strings.ContainsAny(diff, "\x1b\r") {
			t.Fatalf("the diff steers the terminal: %q", diff)
		}
		w = newWorld(t, single("x"))
		if _, err := w.try(func(p *merge.Plan) error { return p.Import(file, merge.ImportOptions{}) }); err == nil {
			if cluster, _ := w.route("x"); cluster.Server != server("x") {
				t.Fatalf("the import repointed a context:\n%s", w.text())
			}
		}
	})
}
