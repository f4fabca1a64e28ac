package pin

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge"
	"kcm/merge/store"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

// A desk has a real file whose contexts each have a cluster and a user of their own name.
type desk struct {
	t       kubeconfigtest.T
	real    string
	keeper  Keeper
	detours Detours
}

// scratchHome gives a test its own state and cache, and returns a function that makes desks there.
func scratchHome(t *testing.T) func(t kubeconfigtest.T, names ...string) *desk {
	home := t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	t.Setenv(Variable, "")
	return func(t kubeconfigtest.T, names ...string) *desk {
		d := &desk{t: t, real: filepath.Join(home, newID())}
		d.keeper.Store = func(files []string) *store.Store { return store.New(files...) }
		d.keeper.Rules = func(*Pin, index.View) (Rules, error) {
			return Rules{
				Detours:   d.detours,
				Protects:  func(c merge.Context) bool { return c.Name == "prod" },
				TimeLimit: func(merge.Context) time.Duration { return 0 },
			}, nil
		}
		config := api.NewConfig()
		for _, name := range names {
			add(config, name, name)
		}
		d.must(clientcmd.WriteToFile(*config, d.real))
		return d
	}
}

func add(config *api.Config, name, value string) {
	config.Clusters[name] = &api.Cluster{Server: "https://" + value + ".invalid"}
	config.AuthInfos[name] = &api.AuthInfo{Token: "token-" + value}
	config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("%v", err)
	}
}

func (d *desk) pin(name string, adjust ...func(*Pin)) *Pin {
	d.t.Helper()
	view, err := index.Load([]string{d.real})
	d.must(err)
	e, err := view.Need(name)
	d.must(err)
	p := &Pin{Path: NewPath(Folder(), os.Getpid()), Owner: os.Getpid(), Files: []string{d.real}, Target: At(e, "")}
	for _, each := range adjust {
		each(p)
	}
	d.must(d.keeper.Create(p, view, func() error { return nil }))
	return p
}

func isolated(p *Pin) { p.Isolated = true }

func (d *desk) refresh(p *Pin) {
	d.t.Helper()
	d.must(d.keeper.Refresh(context.Background(), p))
}

func (d *desk) load(path string) *api.Config {
	d.t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	d.must(err)
	return config
}

// edit changes a file as kubectl does.
func (d *desk) edit(path string, change func(*api.Config)) {
	d.t.Helper()
	config := d.load(path)
	change(config)
	d.must(clientcmd.WriteToFile(*config, path))
}

func (d *desk) text(path string) string {
	d.t.Helper()
	data, err := os.ReadFile(path)
	d.must(err)
	return string(data)
}

// serverOf returns where a context leads, or "".
func serverOf(config *api.Config, context string) string {
	if c := config.Contexts[context]; c != nil && config.Clusters[c.Cluster] != nil {
		return config.Clusters[c.Cluster].Server
	}
	return ""
}

func currentServer(config *api.Config) string { return serverOf(config, config.CurrentContext) }
