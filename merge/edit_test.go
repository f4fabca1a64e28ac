package merge_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func canonical(t *testing.T) string { return string(kubeconfigtest.Read(t, "canonical.yaml")) }

func TestBadEditsNameCauseAndRemedy(t *testing.T) {
	for cause, build := range map[string]func(*merge.Plan) error{
		`no context matches "alhpa"`:            func(p *merge.Plan) error { return p.Use("alhpa") },
		`no context matches "alph"`:             func(p *merge.Plan) error { return p.Remove("beta", "alph") },
		`no context matches "x"`:                func(p *merge.Plan) error { return p.Rename("x", "y") },
		`a context named "beta" already exists`: func(p *merge.Plan) error { return p.Rename("alpha", "beta") },
		"cannot be empty":                       func(p *merge.Plan) error { return p.Rename("alpha", "") },
		"is not valid UTF-8":                    func(p *merge.Plan) error { return p.Rename("alpha", "caf\xe9") },
		"not a valid namespace":                 func(p *merge.Plan) error { return p.SetNamespace("alpha", "My Shop") },
	} {
		if _, err := newWorld(t, canonical(t)).try(build); err == nil || !strings.Contains(err.Error(), cause) || hint.Of(err) == "" {
			t.Errorf("got %v with the remedy %q, want %s", err, hint.Of(err), cause)
		}
	}
}

func TestRenameCarriesTheCurrentContext(t *testing.T) {
	w := newWorld(t, canonical(t))
	w.apply(func(p *merge.Plan) error { return p.Rename("alpha", "123") })
	if want := strings.ReplaceAll(canonical(t), ": alpha\n", ": \"123\"\n"); w.text() != want {
		t.Errorf("got\n%s\nwant\n%s", w.text(), want)
	}
}

func TestNamesCanBeSwappedInOnePlan(t *testing.T) {
	w := newWorld(t, canonical(t))
	w.apply(func(p *merge.Plan) error {
		for _, step := range [][2]string{{"alpha", "spare"}, {"beta", "alpha"}, {"spare", "beta"}} {
			if err := p.Rename(step[0], step[1]); err != nil {
				return err
			}
		}
		return nil
	})
	if w.wantRoute("beta", "https://127.0.0.1:15291", "fake-alpha"); w.config().CurrentContext != "beta" {
		t.Errorf("got\n%s", w.text())
	}
}

func TestRemoveKeepsWhatIsSharedAndClearsTheCurrentContext(t *testing.T) {
	w := newWorld(t, canonical(t))
	w.edit(func(c *api.Config) { c.Contexts["beta"].AuthInfo = "alpha-user" })
	w.apply(func(p *merge.Plan) error { return p.Remove("alpha") })
	w.wantRoute("beta", "https://127.0.0.1:15292", "fake-alpha")
	// beta-user is unused, but was not this context's to remove.
	if c := w.config(); c.CurrentContext != "" || !slices.Equal(keys(c.Clusters), []string{"beta-cluster"}) || len(c.AuthInfos) != 2 {
		t.Errorf("got\n%s", w.text())
	}
}

func TestRemovingTheLastContextLeavesEmptyLists(t *testing.T) {
	w := newWorld(t, single("a"))
	w.apply(func(p *merge.Plan) error { return p.Remove("a") })
	if want := "apiVersion: v1\nclusters: []\ncontexts: []\ncurrent-context: \"\"\nkind: Config\nusers: []\n"; w.text() != want {
		t.Errorf("got\n%s", w.text())
	}
}

func TestEditsAcrossSeveralFiles(t *testing.T) {
	for name, c := range map[string]struct {
		second  string
		build   func(*merge.Plan) error
		wrote   []string
		current string
	}{
		"a switch goes to the first file":   {single("b"), func(p *merge.Plan) error { return p.Use("b") }, []string{"/kube/file0"}, "b"},
		"a namespace goes to the owner":     {single("b"), func(p *merge.Plan) error { return p.SetNamespace("b", "shop") }, []string{"/kube/file1"}, "a"},
		"a rename goes to the owner":        {single("b"), func(p *merge.Plan) error { return p.Rename("b", "c") }, []string{"/kube/file1"}, "a"},
		"a removal goes to the owner":       {single("b"), func(p *merge.Plan) error { return p.Remove("b") }, []string{"/kube/file1"}, "a"},
		"no other file's choice takes over": {single("b"), func(p *merge.Plan) error { return p.Remove("a") }, []string{"/kube/file0", "/kube/file1"}, ""},
		"a shadowed context is not renamed": {single("a"), func(p *merge.Plan) error { return p.Rename("a", "c") }, []string{"/kube/file0"}, "c"},
		"unsetting clears every file":       {single("b"), (*merge.Plan).Unset, []string{"/kube/file0", "/kube/file1"}, ""},
	} {
		w := newWorld(t, single("a"), c.second)
		w.apply(c.build)
		if current := merge.NewPlan(w.files).Current(); !slices.Equal(w.wrote, c.wrote) || current != c.current {
			t.Errorf("%s: wrote %s and left %q current", name, w.wrote, current)
		}
	}
}

func TestRemovalNeverPointsASurfacingContextAtAnotherCluster(t *testing.T) {
	// Two k3s files: every entry of the second is shadowed by the first's.
	w := newWorld(t, kubeconfigtest.Single("default", server("one"), "fake-one"), kubeconfigtest.Single("default", server("two"), "fake-two"))
	changes := w.apply(func(p *merge.Plan) error { return p.Remove("default") })
	config, err := merge.NewPlan(w.files).Config()
	if err != nil || !strings.Contains(changes[0].Detail, "/kube/file1") {
		t.Fatalf("got %+v, %v", changes, err)
	}
	if config.Clusters["default"].Server != server("two") || config.AuthInfos["default"].Token != "fake-two" {
		t.Errorf("the second file's context still reaches the removed cluster:\n%s", w.text())
	}
}

func TestPutReplacesByName(t *testing.T) {
	w := newWorld(t, single("a"))
	incoming := kubeconfigtest.Load(t, []byte(kubeconfigtest.Single("a", server("new"), "fake-new")))
	incoming.Contexts["b"] = &api.Context{Cluster: "a", AuthInfo: "a"}
	wantChanges(t, w.apply(func(p *merge.Plan) error { return p.Put(incoming) }), "updated a, added b")
	w.wantRoute("b", server("new"), "fake-new")
}

func TestDiffShowsThatASecretChangedButNotItsValue(t *testing.T) {
	write := merge.Write{File: merge.File{Path: "config", Data: []byte(single("a"))},
		New: []byte(strings.ReplaceAll(single("a"), "fake-a", "fake-b") + "# \x1b[2J\n")}
	if diff := write.Diff(); !strings.Contains(diff, "-    token: REDACTED\n+    token: REDACTED-NEW\n") || strings.ContainsRune(diff, '\x1b') || strings.Contains(diff, kubeconfigtest.Secret) {
		t.Errorf("got\n%q", diff)
	}
}
