package plugin_test

import (
	"path/filepath"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/providers/plugin"
)

// example puts a shipped plugin on $PATH, with a script in place of the tool it
// drives. The script can print the files "list", "a" and "b".
func example(t *testing.T, tool, script string) (*testenv.Env, plugin.Provider) {
	testenv.Need(t, "sh")
	env := testenv.New(t)
	env.PrependPath(env.Bin + string(filepath.ListSeparator) + filepath.Join(testenv.Root(), "examples", "plugins"))
	env.Apply(t)
	check.Script(t, env, tool, "cd\n"+script)
	for _, name := range []string{"a", "b"} {
		env.Write(t, name, "---\n"+check.Kubeconfig(tool+"-"+name, "https://"+name+".invalid"))
	}
	return env, plugin.Provider{Name: tool}
}

func TestKindExample(t *testing.T) {
	env, p := example(t, "kind", `case $* in
"get clusters") cat list ;;
"get kubeconfig --name "*" --internal") sed s/invalid/internal.invalid/ "$4" ;;
"get kubeconfig --name "*) cat "$4" ;;
*) exit 2 ;;
esac`)
	check.Fails(t, p, "kcm-provider-kind failed")
	env.Write(t, "list", "")
	check.Whole(t, check.One(t, p))
	env.Write(t, "list", "a\nbroken\nb\n")
	check.Fails(t, p, "broken")
	env.Write(t, "list", "a\nb\n")
	check.Whole(t, check.One(t, p), "kind-a", "kind-b")
	p.Args = []string{"--internal"}
	if server := check.One(t, p).Clusters[0].Cluster.Server; server != "https://a.internal.invalid" {
		t.Errorf("got %s", server)
	}
}

func TestK3dExample(t *testing.T) {
	testenv.Need(t, "jq")
	env, p := example(t, "k3d", `case $* in
"cluster list --no-headers") cat list ;;
"kubeconfig get "*) cat "$3" ;;
*) exit 2 ;;
esac`)
	check.Fails(t, p, "kcm-provider-k3d failed")
	env.Write(t, "list", "")
	check.Whole(t, check.One(t, p))
	env.Write(t, "list", "broken   1/1   0/0   true\nb        1/1   0/0   true\n")
	check.Fails(t, p, "broken")
	env.Write(t, "list", "a        1/3   2/2   true\nasleep   0/1   0/0   true\nb        1/1   0/0   true\n")
	l := check.One(t, p)
	check.Whole(t, l, "k3d-a", "k3d-b")
	if len(l.Skipped) != 1 || l.Skipped[0].ID != "k3d:default/asleep" || l.Clusters[1].Cluster.Server != "https://b.invalid" {
		t.Errorf("got %+v", l)
	}
}

func TestExamplesPassShellcheck(t *testing.T) {
	shellcheck := testenv.Need(t, "shellcheck")
	scripts, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "plugins", "*"))
	check.Must(t, err)
	testenv.New(t).Must(t, shellcheck, scripts...)
}
