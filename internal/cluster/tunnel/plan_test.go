package tunnel

import (
	"fmt"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/merge"
)

// fleet returns a plan with clusters that have one private address, and a CA each.
func fleet(t *testing.T, size int) *merge.Plan {
	testenv.New(t).Apply(t)
	config := api.NewConfig()
	for i := range size {
		name := fmt.Sprint("c", i)
		config.Clusters[name] = &api.Cluster{Server: "https://10.0.0.1", CertificateAuthorityData: []byte(name)}
		config.AuthInfos[name] = &api.AuthInfo{Token: name}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	data, err := clientcmd.Write(*config)
	check.Must(t, err)
	return merge.NewPlan([]merge.File{{Path: "config", Data: data}})
}

func apply(t *testing.T, plan *merge.Plan, flag, rule string) *api.Config {
	t.Helper()
	check.Must(t, Policy{
		Command: "kcm",
		Covers:  func(merge.Context) (string, bool) { return flag, true },
		Rule:    func(merge.Context) string { return rule },
	}.Apply(plan))
	config, err := plan.Config()
	check.Must(t, err)
	return config
}

// With 8,000 ports, a hash alone would give two of 400 clusters the same one almost surely.
func TestEachClusterGetsAPortOfItsOwn(t *testing.T) {
	const size = 400
	ports := map[int]bool{}
	for _, status := range List(apply(t, fleet(t, size), "ssm://tag:Name=bastion", "")) {
		ports[status.Port] = true
	}
	if len(ports) != size {
		t.Errorf("%d clusters have %d ports", size, len(ports))
	}
}

func TestAFlagOutlastsARuleAndARuleTakesItsOwnAway(t *testing.T) {
	plan := fleet(t, 1)
	for _, step := range []struct{ flag, rule, want string }{
		{"", "ssh://rule", "ssh://rule"},
		{"", "ssh://other", "ssh://other"},
		{"", "", ""},
		{"ssh://flag", "ssh://rule", "ssh://flag"},
		{"", "ssh://rule", "ssh://flag"},
		{"", "", "ssh://flag"},
		{None, "", ""},
	} {
		got := ""
		if tunnel := Of(apply(t, plan, step.flag, step.rule), "c0"); tunnel != nil {
			got = tunnel.Via
		}
		if got != step.want {
			t.Fatalf("after %+v the hop is %q", step, got)
		}
	}
	if writes, err := plan.Writes(); err != nil || len(writes) > 0 {
		t.Errorf("taking the tunnel away left a difference: %v, %v", writes, err)
	}
}
