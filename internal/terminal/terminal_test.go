package terminal

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/merge"
)

// newHome has the contexts dev, which is current, staging, and prod, which is protected.
func newHome(t *testing.T) *testenv.Env {
	env := testenv.New(t)
	config := api.NewConfig()
	for _, name := range []string{"dev", "staging", "prod"} {
		config.Clusters[name] = &api.Cluster{Server: "https://" + name + ".invalid"}
		config.Contexts[name] = &api.Context{Cluster: name}
	}
	config.CurrentContext = "dev"
	env.Write(t, env.Kubeconfig, kubeconfigtest.Write(t, config))
	env.Write(t, ".config/kcm/config.yaml", "protected: {names: [prod]}\n")
	env.Apply(t)
	return env
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func setEnviron(t *testing.T, env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// pinTo puts the test on a pin, as "kcm env" does.
func pinTo(t *testing.T, name string) {
	term := Open("", nil)
	to := must(term.Destinations(term.Caller(), nil, name))(t)
	setEnviron(t, must(term.Detach(to[0], PinOptions{}))(t).Environ(nil))
}

// clientSees returns the kubeconfig of a client that starts now.
func clientSees(t *testing.T) *api.Config {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // they name the real home
	return must(rules.Load())(t)
}

func TestNoSwitchReachesAProtectedContextWithoutConsent(t *testing.T) {
	newHome(t)
	no := errors.New("no")
	for _, pinned := range []bool{false, true} {
		if pinned {
			pinTo(t, "dev")
		}
		for _, consent := range []Consent{nil, func([]merge.Context) error { return no }} {
			err := Open("", nil).Switch(t.Context(), Switch{Context: "prod", Consent: consent})
			if got := clientSees(t).CurrentContext; err == nil || got != "dev" {
				t.Errorf("pinned %t: got %v, and clients are on %q", pinned, err, got)
			}
		}
	}
	err := Open("", nil).Switch(t.Context(), Switch{Context: "prod", Consent: func([]merge.Context) error { return nil }})
	if got := clientSees(t).CurrentContext; err != nil || got != "prod" {
		t.Errorf("got %v, and clients are on %q", err, got)
	}
}

func TestReadingAnEditedPinShowsTheEditAndWritesNothing(t *testing.T) {
	env := newHome(t)
	pinTo(t, "staging")
	config, path := clientSees(t), os.Getenv("KUBECONFIG")
	config.Contexts["new"], config.CurrentContext = &api.Context{Cluster: "dev", Namespace: "shop"}, "new"
	env.Write(t, path, kubeconfigtest.Write(t, config))
	before := env.Read(t, env.Kubeconfig) + env.Read(t, path)

	term := Open("", nil)
	if got := must(term.Prompt(""))(t).Text; got != "new:shop" || !slices.Contains(must(term.Names())(t), "new") {
		t.Errorf("the prompt is %q", got)
	}
	if env.Read(t, env.Kubeconfig)+env.Read(t, path) != before {
		t.Error("a kubeconfig was written")
	}
}

func TestTheTerminalIsDescribedByItsPinWhenTheFileHasMovedOn(t *testing.T) {
	env := newHome(t)
	pinTo(t, "staging")
	env.Write(t, env.Kubeconfig, kubeconfigtest.Single("staging", "https://prod.invalid", "fake"))
	if got := must(Open("", nil).Current())(t).Server; got != "https://staging.invalid" {
		t.Errorf("the current server is %s", got)
	}
	err := Open("", nil).Switch(t.Context(), Switch{Context: "staging", Stay: true, PinOptions: PinOptions{Namespace: "shop"}})
	if err == nil || clientSees(t).Clusters["staging"].Server != "https://staging.invalid" {
		t.Errorf("a change of namespace followed the name to another cluster: %v", err)
	}
}

func TestANamedFileIsOnePath(t *testing.T) {
	env := newHome(t)
	named := env.Kubeconfig + ":bak"
	if got := Open(named, nil).Files; !slices.Equal(got, []string{named}) {
		t.Errorf("the files are %q", got)
	}
}
