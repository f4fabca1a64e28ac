package providers_test

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/source"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/merge"
	"kcm/merge/store"
	"kcm/providers"
)

const handWritten = `# Written by hand.
apiVersion: v1
kind: Config
current-context: mine
clusters:
- {name: mine, cluster: {server: "https://mine.invalid"}}
users:
- {name: mine, user: {}}
contexts:
- {name: mine, context: {cluster: mine, user: mine}}
`

// A kubeconfig is the file that providers are synced into.
type kubeconfig struct {
	*testing.T
	env *testenv.Env
}

func newKubeconfig(t *testing.T) kubeconfig {
	testenv.Need(t, "sh")
	env := testenv.New(t)
	env.Write(t, env.Kubeconfig, handWritten)
	return kubeconfig{t, env}
}

// sync merges with pruning on. It also uses the listings of a run that failed,
// since no listing may be wrong, and reports whether anything did fail.
func (k kubeconfig) sync(ctx context.Context, sources ...providers.Provider) (result store.Result, failed bool) {
	k.Helper()
	s := store.New(k.env.Kubeconfig)
	before, err := s.Read()
	check.Must(k, err)
	var batches []merge.Batch
	for _, p := range sources {
		listings, err := providers.Collect(ctx, p)
		failed = failed || err != nil || slices.ContainsFunc(listings, func(l merge.Listing) bool {
			return l.Err != nil || l.Warning != "" || slices.ContainsFunc(l.Skipped, func(s merge.Skip) bool { return s.Err != nil })
		})
		batches = append(batches, merge.Batch{Listings: listings, Prune: true})
	}
	result, err = s.Update(k.Context(), store.Options{}, func(plan *merge.Plan) error { return plan.Sync(before, batches...) })
	check.Must(k, err)
	return result, failed
}

// syncs checks that a sync succeeds and leaves this many synced contexts, which
// it returns in order.
func (k kubeconfig) syncs(want int, sources ...providers.Provider) []string {
	k.Helper()
	result, failed := k.sync(k.Context(), sources...)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(k.load().Contexts)), func(name string) bool { return name == "mine" })
	if failed || len(names) != want {
		k.Fatalf("want %d contexts, but got %q; failed is %v after %+v", want, names, failed, result.Changes)
	}
	return names
}

func (k kubeconfig) text() string { return k.env.Read(k, k.env.Kubeconfig) }

func (k kubeconfig) load() *api.Config {
	config, err := clientcmd.LoadFromFile(k.env.Kubeconfig)
	check.Must(k, err)
	return config
}

// edit rewrites the file as kubectl does.
func (k kubeconfig) edit(change func(*api.Config)) {
	config := k.load()
	change(config)
	check.Must(k, clientcmd.WriteToFile(*config, k.env.Kubeconfig))
}

func (k kubeconfig) stays(what string, during func()) {
	k.Helper()
	before := k.text()
	if during(); k.text() != before {
		k.Errorf("%s changed the file from:\n%s\nto:\n%s", what, before, k.text())
	}
}

// forEach runs a test on every provider, once it has synced the clusters "a" and "b".
func forEach(t *testing.T, test func(k kubeconfig, s subject, a, b string)) {
	for _, name := range slices.Sorted(maps.Keys(subjects)) {
		t.Run(name, func(t *testing.T) {
			k := newKubeconfig(t)
			s := subjects[name](t, k.env)
			k.env.Apply(t)
			s.holds(hosts{"a": "192.0.2.1", "b": "192.0.2.2"})
			names := k.syncs(2, s)
			test(k, s, names[0], names[1])
		})
	}
}

func TestASecondSyncWritesNothing(t *testing.T) {
	forEach(t, func(k kubeconfig, s subject, _, _ string) {
		if config := k.load(); !strings.HasPrefix(k.text(), "# Written by hand.") || config.CurrentContext != "mine" || config.Contexts["mine"] == nil {
			k.Errorf("the first sync disturbed the file:\n%s", k.text())
		}
		k.stays("a second sync", func() { k.syncs(2, s) })
		k.edit(func(*api.Config) {})
		k.stays("a sync after kubectl's rewrite", func() { k.syncs(2, s) })
	})
}

func TestEditsSurviveWhileTheRestFollowsTheProvider(t *testing.T) {
	forEach(t, func(k kubeconfig, s subject, a, b string) {
		k.edit(func(config *api.Config) {
			config.Contexts["renamed"] = config.Contexts[a]
			delete(config.Contexts, a)
			config.Contexts["renamed"].Namespace = "shop"
			config.AuthInfos[a].Impersonate = "auditor"
			config.Clusters[a].ProxyURL = "socks5://proxy.invalid"
			config.Clusters[b].Server = "https://tunnel.invalid"
		})
		k.stays("a sync after edits", func() { k.syncs(2, s) })

		s.holds(hosts{"a": "192.0.2.11", "b": "192.0.2.12"})
		k.syncs(2, s)
		config := k.load()
		if c := config.Contexts["renamed"]; c == nil || c.Namespace != "shop" || config.AuthInfos[a].Impersonate != "auditor" ||
			config.Clusters[a].ProxyURL == "" || config.Clusters[b].Server != "https://tunnel.invalid" {
			k.Errorf("an edit is lost:\n%s", k.text())
		}
		if server := config.Clusters[a].Server; server != "https://192.0.2.11" && !slices.Contains(proxied, path.Base(k.Name())) {
			k.Errorf("the server is still %s", server)
		}
	})
}

func TestADeletedClusterIsPruned(t *testing.T) {
	forEach(t, func(k kubeconfig, s subject, _, b string) {
		s.holds(hosts{"b": "192.0.2.2"})
		if left := k.syncs(1, s); left[0] != b {
			k.Errorf("%s is left, want %s", left[0], b)
		}
		s.holds(nil)
		if k.sync(k.Context(), s); k.text() != handWritten {
			k.Errorf("without clusters the file is:\n%s", k.text())
		}
	})
}

func TestAFailureNeverPrunes(t *testing.T) {
	forEach(t, func(k kubeconfig, s subject, _, _ string) {
		for name, fail := range s.faults {
			// "a" really is gone, so any listing that passes for whole would prune it.
			s.holds(hosts{"b": "192.0.2.2"})
			fail()
			k.stays(name, func() {
				if _, failed := k.sync(k.Context(), s); !failed {
					k.Errorf("%s went unreported", name)
				}
			})
		}
		s.holds(hosts{"b": "192.0.2.2"})
		k.syncs(1, s)
	})
}

func TestACancelledSyncPrunesNoLiveCluster(t *testing.T) {
	forEach(t, func(k kubeconfig, s subject, _, _ string) {
		ctx, cancel := context.WithCancel(k.Context())
		cancel()
		k.stays("a cancelled sync", func() { k.sync(ctx, s) })
	})
}

// A fuse is a context that is cancelled when it has been consulted a number of times.
type fuse struct {
	context.Context
	cancel func()
	left   atomic.Int32
}

func (f *fuse) burn() {
	if f.left.Add(-1) == 0 {
		f.cancel()
	}
}

func (f *fuse) Done() <-chan struct{} { f.burn(); return f.Context.Done() }
func (f *fuse) Err() error            { f.burn(); return f.Context.Err() }

func TestASyncCancelledAtAnyStepPrunesNoLiveCluster(t *testing.T) {
	forEach(t, func(k kubeconfig, s subject, _, _ string) {
		for steps := int32(1); ; steps++ {
			ctx := &fuse{}
			ctx.Context, ctx.cancel = context.WithCancel(k.Context())
			ctx.left.Store(steps)
			k.stays(fmt.Sprint("a sync cancelled at step ", steps), func() { k.sync(ctx, s) })
			if ctx.left.Load() > 0 {
				return // it ended before the cancellation
			}
		}
	})
}

func TestACloudAndTerraformShareOneContext(t *testing.T) {
	for cloud, inState := range recorded {
		for _, order := range []string{"cloud first", "state first", "together"} {
			t.Run(cloud+"/"+order, func(t *testing.T) {
				k := newKubeconfig(t)
				live, state := subjects[cloud](t, k.env), terraformOf(t, k.env, inState)
				k.env.Apply(t)
				live.holds(hosts{"a": "192.0.2.1"})
				state.holds(hosts{"a": "192.0.2.99"})
				var a string
				for _, run := range map[string][][]providers.Provider{
					"cloud first": {{live}, {state}}, "state first": {{state}, {live}}, "together": {{state, live}},
				}[order] {
					a = k.syncs(1, run...)[0]
				}
				if config := k.load(); config.Clusters[a].Server != "https://192.0.2.1" || len(config.Clusters) != 2 || len(config.AuthInfos) != 2 {
					t.Errorf("want one set of entries, with the cloud's server:\n%s", k.text())
				}
				k.stays("syncing each again", func() { k.syncs(1, state); k.syncs(1, live) })

				// It goes only when neither lists it.
				state.holds(nil)
				k.syncs(1, state)
				live.holds(nil)
				k.syncs(0, live)
			})
		}
	}
}

// A token command that its provider's row does not declare would escape the guard's notice.
func TestEntriesRunOnlyDeclaredTokenCommands(t *testing.T) {
	forEach(t, func(k kubeconfig, _ subject, a, _ string) {
		config := k.load()
		user := config.AuthInfos[config.Contexts[a].AuthInfo]
		if user.Exec == nil || !slices.Contains(user.Exec.Args, "token") {
			return
		}
		command := source.TokenCommandOf(user)
		if command == nil {
			k.Fatalf("no row declares %q", user.Exec.Args)
		}
		if command.Request == nil && command.Name != "eks" {
			k.Errorf("%s declares a token command with no Request", command.Name)
		}
		var declared []string
		for _, f := range command.Flags {
			declared = append(declared, "--"+f.Name)
			if f.Required && !slices.Contains(user.Exec.Args, "--"+f.Name) {
				k.Errorf("%q lacks --%s", user.Exec.Args, f.Name)
			}
		}
		for _, arg := range user.Exec.Args {
			if strings.HasPrefix(arg, "--") && !slices.Contains(declared, arg) {
				k.Errorf("the row of %s does not declare %s", command.Name, arg)
			}
		}
	})
}
