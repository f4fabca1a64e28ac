package guard

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/eksentry"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/process"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/testing/testenv"
	"kcm/internal/text"
	"kcm/merge"
)

func TestWhichServersAreOneCluster(t *testing.T) {
	at := func(server string, authority int64) merge.Context {
		c := merge.Context{Server: server}
		if authority != 0 {
			c.CAExpiry = time.Unix(authority, 0)
		}
		return c
	}
	for _, c := range []struct {
		a, b merge.Context
		same bool
	}{
		{at("https://a.invalid", 1), at("https://A.invalid.:443/", 2), true},
		{at("https://a.invalid", 0), at("a.invalid", 0), true},
		{at("https://a.invalid", 0), at("https://a.invalid:6443", 0), false},
		{at("https://a.invalid/k8s/clusters/1", 0), at("https://a.invalid/k8s/clusters/2", 0), false},
		{at("https://localhost:6443", 1), at("https://127.0.0.1:6443", 1), true},
		{at("https://127.0.0.1:6443", 1), at("https://127.0.0.1:6443", 0), true},
		{at("https://10.0.0.1:6443", 1), at("https://10.0.0.1:6443", 2), false},
		{at("", 0), at("", 0), false},
		{merge.Context{Server: "a.invalid", Subcluster: "prod"}, merge.Context{Server: "a.invalid", Subcluster: "staging"}, false},
		{merge.Context{Server: "a.invalid", Subcluster: "prod"}, at("a.invalid", 0), true},
		{merge.Context{Provider: "gke", ID: "1", Server: "https://ip.invalid"}, merge.Context{Provider: "gke", ID: "1", Server: "https://dns.invalid"}, true},
		{merge.Context{Provider: "kind", ID: "1"}, merge.Context{Provider: "k3d", ID: "1"}, false},
	} {
		if SameCluster(c.a, c.b) != c.same || SameCluster(c.b, c.a) != c.same {
			t.Errorf("%+v and %+v: want %v", c.a, c.b, c.same)
		}
	}
}

// Two accounts have a cluster called "main", and only one of them is guarded.
func TestATokenIsRefusedOnlyForTheClusterThatItMayBeFor(t *testing.T) {
	testenv.New(t).Apply(t)
	const live, lab = "111111111111", "222222222222"
	config := api.NewConfig()
	add := func(name, account, identity string) {
		config.Clusters[name] = &api.Cluster{Server: "https://" + account + ".invalid"}
		config.Contexts[name] = &api.Context{Cluster: name}
		mark := kubeconfig.Mark{Provider: "eks", ID: "arn:aws:eks:eu-west-1:" + account + ":cluster/main", Identity: identity}
		mark.Write(&config.Contexts[name].Extensions)
	}
	add("live", live, "profile=live")
	add("live-by-sso", live, "sso=corp/Admin")
	add("lab", lab, "profile=lab")
	add("lab-by-sso", lab, "sso=corp/Admin")
	config.Clusters["by-hand"] = &api.Cluster{Server: "https://by-hand.invalid"}
	config.Contexts["live-by-hand"] = &api.Context{Cluster: "by-hand", AuthInfo: "aws"}
	config.AuthInfos["aws"] = &api.AuthInfo{Exec: &api.ExecConfig{Command: "aws", Args: strings.Fields("eks get-token --cluster-name old")}}

	all := &settings.Settings{}
	all.Protected.Names, all.Protected.Access = []settings.Glob{"live", "live-by-hand"}, policy.ReadOnly
	g := New(all, index.Describe(config))
	sso := eksentry.Access{SSOSession: "corp", SSORole: "Admin"}
	for _, c := range []struct {
		cluster, account string
		signer           eksentry.Access
		refused          bool
	}{
		{"main", "", eksentry.Access{Profile: "live"}, true},
		{"main", "", eksentry.Access{Profile: "lab"}, false},
		{"main", live, sso, true},
		{"main", lab, sso, false},
		{"main", lab, eksentry.Access{SSOSession: "corp", SSORole: "Other"}, false},
		{"main", "", eksentry.Access{Profile: "unknown"}, true},
		{"main", "", eksentry.Access{}, true},
		{"old", "", eksentry.Access{Profile: "any"}, true},
		{"other", live, sso, false},
	} {
		token := eksToken{Target: eksentry.Target{Cluster: c.cluster, Region: "eu-west-1", Account: c.account}, Signer: c.signer}
		contexts, err := g.contextsForEKS(token, func() (*api.Config, error) { return config, nil })
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(contexts, g.Protects) != c.refused {
			t.Errorf("%+v: got %v", token, contexts)
		}
	}
	unreadable := errors.New("unreadable")
	if _, err := g.contextsForEKS(eksToken{}, func() (*api.Config, error) { return nil, unreadable }); !errors.Is(err, unreadable) {
		t.Errorf("without the kubeconfig: %v", err)
	}
}

func TestARememberedTagYieldsToTheClustersNewOne(t *testing.T) {
	testenv.New(t).Apply(t)
	all := &settings.Settings{}
	all.Protected.Tags = map[string]settings.Glob{"env": "prod"}
	// protected looks at a kubeconfig whose one context has this mark, or none.
	protected := func(mark *kubeconfig.Mark) bool {
		config := api.NewConfig()
		config.Clusters["a"], config.Contexts["a"] = &api.Cluster{Server: "https://a.invalid"}, &api.Context{Cluster: "a"}
		if mark != nil {
			mark.Write(&config.Contexts["a"].Extensions)
		}
		view := index.Describe(config)
		g := New(all, view)
		entry, err := view.Need("a")
		if err = errors.Join(err, g.Remember()); err != nil {
			t.Fatal(err)
		}
		return g.Protects(entry.Context)
	}
	tagged := func(identity, env string) *kubeconfig.Mark {
		return &kubeconfig.Mark{Provider: "eks", ID: "1", Identity: identity, Tags: map[string]string{"env": env}}
	}
	for i, step := range []struct {
		mark *kubeconfig.Mark
		want bool
	}{
		{nil, false}, {tagged("admin", "prod"), true}, {nil, true},
		{tagged("viewer", "dev"), false}, {tagged("admin", "dev"), false}, {nil, false},
	} {
		if got := protected(step.mark); got != step.want {
			t.Errorf("step %d: protected is %v", i, got)
		}
	}
}

func TestAnUnlockEndsWithItsProcess(t *testing.T) {
	env := testenv.New(t)
	env.Apply(t)
	cmd := env.Command(testenv.Need(t, "cat"))
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start cat", err)
	}
	u := unlock.Unlock{Terminal: "a", Cluster: "c", Process: process.IDOf(cmd.Process.Pid)}
	u.Until = time.Now().Add(time.Hour)
	if _, err := unlock.Grant(u); err != nil {
		t.Fatal(err)
	}
	during, elsewhere := unlock.Of("c", []string{"a"}) != nil, unlock.Of("d", []string{"a"}) != nil || unlock.Of("c", []string{"b"}) != nil
	if err := errors.Join(input.Close(), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
	if after := unlock.Of("c", []string{"a"}) != nil; !during || elsewhere || after {
		t.Errorf("during: %v, for another cluster: %v, after: %v", during, elsewhere, after)
	}
}

func TestSuggestions(t *testing.T) {
	for names, want := range map[string][]string{
		"dev staging":                  nil,
		"nonprod pre-prod products":    nil,
		"shop-prod pay.production dev": {"*prod*"},
		"shop-prod shop-nonprod":       {"shop-prod"},
		"a-prd b-Prod":                 {"a-prd", "b-Prod"},
		"tagged tagged-too shop-prod":  {"--tag", "Stage=Production"},
	} {
		var contexts []merge.Context
		for name := range strings.FieldsSeq(names) {
			c := merge.Context{Name: name}
			if strings.HasPrefix(name, "tagged") {
				c.Tags = map[string]string{"Stage": "Production"}
			}
			contexts = append(contexts, c)
		}
		if rule, n := suggest(contexts); (n == 0) != (want == nil) || ProtectCommand(rule) != text.Line(slices.Concat([]string{"kcm", "protect"}, want, []string{"--access", "approve"})) {
			t.Errorf("%s: got %s", names, ProtectCommand(rule))
		}
	}
}
