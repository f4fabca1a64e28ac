package command

import (
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate"
	"kcm/internal/guard/policy"
	"kcm/internal/terminal"
	"kcm/internal/terminal/pin"
	"kcm/internal/testing/kubeconfigtest"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// start puts the test in the place of a command on staging. prod is read-only.
func start(t *testing.T, o terminal.PinOptions) (*Command, *testenv.Env) {
	env := testenv.New(t)
	config := api.NewConfig()
	for _, name := range []string{"dev", "staging", "prod"} {
		config.Clusters[name], config.Contexts[name] = &api.Cluster{Server: "https://" + name + ".invalid"}, &api.Context{Cluster: name}
	}
	env.Write(t, env.Kubeconfig, kubeconfigtest.Write(t, config))
	env.Write(t, ".config/kcm/config.yaml", "protected: {names: [prod], access: read-only}\n")
	env.Apply(t)
	outer := terminal.Open("", nil)
	to, err := outer.Destinations(outer.CallerIn(o), nil, "staging")
	check.Must(t, err)
	c, err := Start(t.Context(), outer, to[0], o, func(string) {})
	check.Must(t, err)
	for _, pair := range c.Environ(nil) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return c, env
}

func clientSees(t *testing.T) *api.Config {
	config, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	check.Must(t, err)
	return config
}

func TestACommandSeesItsContextsAndLeavesNone(t *testing.T) {
	c, env := start(t, terminal.PinOptions{With: []string{"prod"}})
	file := env.Read(t, env.Kubeconfig)
	if got, _ := terminal.Open("", nil).Names(); !slices.Equal(got, []string{"prod", "staging"}) {
		t.Errorf("it sees %q", got)
	}
	for _, global := range []bool{false, true} {
		if err := terminal.Open("", nil).Switch(t.Context(), terminal.Switch{Context: "dev", Global: global}); err == nil {
			t.Errorf("a switch left it, with global %t", global)
		}
	}
	s := terminal.Switch{Context: "staging", Global: true, PinOptions: terminal.PinOptions{Namespace: "shop"}}
	if err := terminal.Open("", nil).Switch(t.Context(), s); err != nil || clientSees(t).Contexts["staging"].Namespace != "shop" {
		t.Errorf("the namespace did not change: %v", err)
	}
	_, _, err := c.Close(t.Context())
	if left := clientSees(t); err != nil || left.CurrentContext != pin.NoContext || len(left.Clusters) > 0 || env.Read(t, env.Kubeconfig) != file {
		t.Errorf("got %v; a job would find %+v, and the file is:\n%s", err, left, env.Read(t, env.Kubeconfig))
	}
}

func TestAnEntryThatAppearsGoesBehindTheGate(t *testing.T) {
	for name, restrictions := range map[string]policy.Restrictions{"guarded": {}, "restricted": {ReadOnly: policy.Limit{On: true}}} {
		t.Run(name, func(t *testing.T) {
			c, env := start(t, terminal.PinOptions{Restrictions: restrictions})
			config := clientSees(t)
			config.Clusters["new"], config.AuthInfos["new"] = &api.Cluster{Server: "https://prod.invalid"}, &api.AuthInfo{Token: "precious"}
			config.Contexts["new"], config.CurrentContext = &api.Context{Cluster: "new", AuthInfo: "new"}, "new"
			check.Must(t, clientcmd.WriteToFile(*config, c.Kubeconfig()))
			testterm.Await(t, "the gate", func() string { return clientSees(t).Clusters["new"].Server }, gate.IsAddress)

			check.Must(t, terminal.Open("", nil).Changed(t.Context(), nil))
			if got := clientSees(t); got.CurrentContext != "new" || !gate.IsAddress(got.Clusters["new"].Server) || !gate.IsUser(got.AuthInfos[got.Contexts["new"].AuthInfo]) {
				t.Errorf("the pin is:\n%s", env.Read(t, c.Kubeconfig()))
			}
			_, _, err := c.Close(t.Context())
			check.Must(t, err)
			if file := env.Read(t, env.Kubeconfig); strings.Contains(file, "precious") == restrictions.Any() || strings.Contains(file, "gate") {
				t.Errorf("the file is:\n%s", file)
			}
		})
	}
}
