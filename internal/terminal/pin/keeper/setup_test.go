package keeper

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
	"kcm/internal/index"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/testing/kubeconfigtest"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

// A desk has a real file whose contexts each have a cluster and a user of their own name.
type desk struct {
	t      kubeconfigtest.T
	real   string
	keeper Keeper
}

// scratchHome gives a test its own state and cache, and returns a function that makes desks there.
func scratchHome(t *testing.T) func(t kubeconfigtest.T, names ...string) *desk {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	t.Setenv(pin.Variable, "")
	t.Setenv("KCM_CONFIG", "")
	return func(t kubeconfigtest.T, names ...string) *desk {
		d := &desk{t: t, real: filepath.Join(home, pin.NewID())}
		d.protect(policy.Ask)
		config := api.NewConfig()
		for _, name := range names {
			add(config, name, name)
		}
		d.must(clientcmd.WriteToFile(*config, d.real))
		return d
	}
}

// protect gives prod a level.
func (d *desk) protect(level policy.Level) {
	all := &settings.Settings{}
	all.Protected.Names, all.Protected.Access = []settings.Glob{"prod"}, level
	d.keeper.Settings = func() (*settings.Settings, error) { return all, nil }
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

func (d *desk) pin(name string, adjust ...func(*pin.Pin)) *pin.Pin {
	d.t.Helper()
	view, err := index.Load([]string{d.real})
	d.must(err)
	e, err := view.Need(name)
	d.must(err)
	p := &pin.Pin{
		Owner: pin.Owner{Kind: pin.Shell, Process: process.Self()}, Terminal: pin.Terminal{ID: "here"},
		Scope: pin.Scope{Kind: pin.All}, Files: []string{d.real}, Target: At(e, ""),
	}
	for _, each := range adjust {
		each(p)
	}
	p.Path = pin.NewPath(pin.Dir(), p.Owner)
	d.must(d.keeper.Create(p, view, func() error { return nil }))
	return p
}

func isolated(p *pin.Pin) { p.Scope.Kind = pin.Listed }

func (d *desk) refresh(p *pin.Pin) {
	d.t.Helper()
	d.must(d.keeper.Update(context.Background(), p, Carry, nil))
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
