package merge_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
	"kcm/merge"
)

// An accessor reads and writes one unit of a cluster and its user.
type accessor struct {
	get func(*api.Cluster, *api.AuthInfo) string
	set func(*api.Cluster, *api.AuthInfo, string)
}

var units = map[string]accessor{
	"server": {
		func(c *api.Cluster, _ *api.AuthInfo) string { return c.Server },
		func(c *api.Cluster, _ *api.AuthInfo, v string) { c.Server = v }},
	"trust": {
		func(c *api.Cluster, _ *api.AuthInfo) string { return string(c.CertificateAuthorityData) },
		func(c *api.Cluster, _ *api.AuthInfo, v string) { c.CertificateAuthorityData = []byte(v) }},
	"proxy-url": {
		func(c *api.Cluster, _ *api.AuthInfo) string { return c.ProxyURL },
		func(c *api.Cluster, _ *api.AuthInfo, v string) { c.ProxyURL = v }},
	"credential": {
		func(_ *api.Cluster, u *api.AuthInfo) string { return u.Exec.Args[1] },
		func(_ *api.Cluster, u *api.AuthInfo, v string) { u.Exec.Args[1] = v }},
	"env.AWS_PROFILE": {
		func(_ *api.Cluster, u *api.AuthInfo) string { return u.Exec.Env[0].Value },
		func(_ *api.Cluster, u *api.AuthInfo, v string) { u.Exec.Env[0].Value = v }},
	"impersonation": {
		func(_ *api.Cluster, u *api.AuthInfo) string { return u.Impersonate },
		func(_ *api.Cluster, u *api.AuthInfo, v string) { u.Impersonate = v }},
}

func TestThreeWayMerge(t *testing.T) {
	rules := []struct {
		name, user, provider string
		force                bool
		want, action         string
		conflict             bool
	}{
		{"nobody changed it", "old", "old", false, "old", "unchanged", false},
		{"the provider did", "old", "new", false, "new", "updated", false},
		{"the user did", "mine", "old", false, "mine", "kept", false},
		{"both did", "mine", "new", false, "mine", "kept", true},
		{"both did alike", "new", "new", false, "new", "unchanged", false},
		{"both did, forced", "mine", "new", true, "new", "updated", false},
		{"the user did, forced", "mine", "old", true, "old", "updated", false},
	}
	for name, unit := range units {
		for _, rule := range rules {
			t.Run(name+"/"+rule.name, func(t *testing.T) {
				batch := func(value string) merge.Batch {
					c := found("a")
					unit.set(&c.Cluster, &c.User, value)
					return listed(c)
				}
				w := newWorld(t, "")
				w.sync(batch("old"))
				w.edit(func(c *api.Config) { unit.set(c.Clusters["a"], c.AuthInfos["a"], rule.user) })
				b := batch(rule.provider)
				b.Force = rule.force
				changes := w.sync(b)
				wantChanges(t, changes, rule.action+" a")
				if got := unit.get(w.route("a")); got != rule.want {
					t.Errorf("value is %q, want %q", got, rule.want)
				}
				if c := changes[0]; strings.Contains(c.Hint, "--force") != rule.conflict || rule.action != "unchanged" && !strings.Contains(c.Detail, name) {
					t.Errorf("reported as %+v", c)
				}
				w.sync(b)
				w.wantNoWrite()
			})
		}
	}
}

func TestSyncKeepsWhatBelongsToTheUser(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a")))
	w.apply(func(p *merge.Plan) error { return p.Rename("a", "mine") })
	w.edit(func(c *api.Config) {
		c.Contexts["mine"].Namespace, c.Clusters["a"].ProxyURL = "shop", "socks5://localhost:1080"
		c.AuthInfos["a"].Exec.Env = append(c.AuthInfos["a"].Exec.Env, api.ExecEnvVar{Name: "EXTRA", Value: "yes"})
	})
	moved := found("a")
	moved.Cluster.Server, moved.User.Exec.Args, moved.User.Exec.Env = server("moved"), []string{"other"}, nil
	b := listed(moved)
	b.Force = true
	wantChanges(t, w.sync(b), "updated mine")

	cluster, user := w.route("mine")
	if cluster.Server != server("moved") || !slices.Equal(user.Exec.Args, []string{"other"}) {
		t.Errorf("the provider's values were not taken:\n%s", w.text())
	}
	if w.config().Contexts["mine"].Namespace != "shop" || cluster.ProxyURL == "" || !slices.Equal(user.Exec.Env, []api.ExecEnvVar{{Name: "EXTRA", Value: "yes"}}) {
		t.Errorf("the user's values were not kept:\n%s", w.text())
	}
}

func TestExecSettingsAreComparedByMeaning(t *testing.T) {
	c := found("a")
	c.Cluster.Extensions = map[string]runtime.Object{"client.authentication.k8s.io/exec": &runtime.Unknown{Raw: []byte(`{"b": 1, "a": "<x>"}`)}}
	w := newWorld(t, "")
	w.sync(listed(c))
	wantChanges(t, w.sync(listed(c)), "unchanged a")
	w.wantNoWrite()
}

func TestSyncRewritesEntriesThatWereDeleted(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a")))
	w.edit(func(c *api.Config) { clear(c.Clusters); clear(c.AuthInfos) })
	wantChanges(t, w.sync(listed(found("a"))), "updated a")
	w.wantRoute("a", server("a"), "")

	// "kubectl config delete-context" leaves the cluster and the user.
	w.edit(func(c *api.Config) { clear(c.Contexts) })
	wantChanges(t, w.sync(listed(found("a"))), "added a")
	if c := w.config(); len(c.Clusters) != 1 || len(c.AuthInfos) != 1 {
		t.Errorf("the entries were not reused:\n%s", w.text())
	}
}

func TestOneClusterThroughTwoIdentities(t *testing.T) {
	viewer, admin := found("a"), found("a")
	viewer.Identity, viewer.Name, viewer.User = "role=viewer", "a.viewer", api.AuthInfo{Token: "fake-viewer"}
	admin.Identity, admin.Name, admin.User = "role=admin", "a.admin", api.AuthInfo{Token: "fake-admin"}
	w := newWorld(t, "")
	w.sync(listed(viewer))
	b := listed(admin)
	b.Prune = true
	wantChanges(t, w.sync(b), "added a.admin")
	w.wantRoute("a.viewer", server("a"), "fake-viewer")
	w.wantRoute("a.admin", server("a"), "fake-admin")
}

func TestSyncNeverTakesAnotherToolsName(t *testing.T) {
	other := strings.ReplaceAll(single("a"), server("a"), server("other"))
	w := newWorld(t, other)
	changes := w.sync(listed(found("a"), found("b")))
	wantChanges(t, changes, "refused a, added b")
	if changes[0].Hint == "" {
		t.Error("the refusal has no remedy")
	}
	w.wantRoute("a", server("other"), "fake-a")

	w.apply(func(p *merge.Plan) error { return p.Rename("a", "theirs") })
	wantChanges(t, w.sync(listed(found("a"), found("b"))), "added a, unchanged b")
	w.wantRoute("theirs", server("other"), "fake-a")
	w.wantRoute("a", server("a"), "")
}

func TestSyncDoesNotFillADanglingName(t *testing.T) {
	w := newWorld(t, "contexts:\n- name: old\n  context: {cluster: a, user: a}\n")
	w.sync(listed(found("a")))
	if c := w.config(); c.Clusters["a"] != nil || c.AuthInfos["a"] != nil {
		t.Errorf("context old now leads somewhere:\n%s", w.text())
	}
	w.wantRoute("a", server("a"), "")
}

func TestInvalidClustersStopNoOther(t *testing.T) {
	noServer, badNamespace := found("a"), found("b")
	noServer.Cluster.Server, badNamespace.Namespace = "", "Not_Valid"
	w := newWorld(t, "")
	wantChanges(t, w.sync(listed(noServer, badNamespace, found("c"))), "refused a, refused b, added c")
	w.wantContexts("c")
}

func TestSyncAndTheCurrentContext(t *testing.T) {
	for name, c := range map[string]struct {
		file     string
		clusters []merge.Cluster
		failed   bool
		want     string
	}{
		"stays":                  {single("x"), []merge.Cluster{found("a")}, false, "x"},
		"waits after a failure":  {"", []merge.Cluster{found("a")}, true, ""},
		"is set to the only one": {"", []merge.Cluster{found("a")}, false, "a"},
		"is not guessed":         {"", []merge.Cluster{found("a"), found("b")}, false, ""},
	} {
		w, b := newWorld(t, c.file), listed(c.clusters...)
		if c.failed {
			b.Listings = append(b.Listings, merge.Listing{Provider: "test", Scope: "elsewhere", Err: errors.New("no answer")})
		}
		if w.sync(b); w.config().CurrentContext != c.want {
			t.Errorf("%s: got %q, want %q", name, w.config().CurrentContext, c.want)
		}
	}
}

func TestAliases(t *testing.T) {
	aliased := func(alias, userAlias string, clusters ...merge.Cluster) merge.Batch {
		b := listed(clusters...)
		b.Alias, b.UserAlias = alias, userAlias
		return b
	}
	t.Run("names and renames", func(t *testing.T) {
		w := newWorld(t, "")
		wantChanges(t, w.sync(aliased("one", "", found("a"))), "added one")
		wantChanges(t, w.sync(aliased("two", "me", found("a"))), "renamed two")
		wantChanges(t, w.sync(listed(found("a"))), "unchanged two")
		if c := w.config(); c.CurrentContext != "two" || c.Contexts["two"].AuthInfo != "me" || !slices.Equal(keys(c.AuthInfos), []string{"me"}) {
			t.Errorf("got\n%s", w.text())
		}
	})
	t.Run("a user alias names the context too", func(t *testing.T) {
		wantChanges(t, newWorld(t, "").sync(aliased("", "me", found("a"))), "added me")
	})
	t.Run("a taken name is refused", func(t *testing.T) {
		w := newWorld(t, single("x"))
		wantChanges(t, w.sync(aliased("x", "", found("a"))), "refused x")
		wantChanges(t, w.sync(aliased("free", "x", found("a"))), "refused free")
		w.wantNoWrite()
		w.sync(listed(found("a")))
		wantChanges(t, w.sync(aliased("x", "", found("a"))), "refused x")
		wantChanges(t, w.sync(aliased("free", "x", found("a"))), "refused free")
		w.wantNoWrite()
	})
	t.Run("pruning frees a name", func(t *testing.T) {
		w := newWorld(t, "")
		w.sync(aliased("prod", "me", found("blue")))
		b := aliased("prod", "me", found("green"))
		b.Prune = true
		wantChanges(t, w.sync(b), "removed prod, added prod")
		w.wantRoute("prod", server("green"), "")
		if current := w.config().CurrentContext; current != "" {
			t.Errorf("kubectl moved to the new cluster unasked, through %q", current)
		}
	})
	t.Run("needs one cluster", func(t *testing.T) {
		w := newWorld(t, "")
		if _, err := w.try(func(p *merge.Plan) error { return p.Sync(w.files, aliased("x", "", found("a"), found("b"))) }); hint.Of(err) == "" {
			t.Errorf("got %v, want an error with a remedy", err)
		}
	})
}

const byAnotherTool = `clusters:
- name: arn
  cluster: {server: "https://A.invalid:443/", certificate-authority-data: b2xk}
contexts:
- name: theirs
  context: {cluster: arn, user: arn, namespace: shop}
users:
- name: arn
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: aws}
`

func recognised(yes, adopt bool) merge.Batch {
	c := found("a")
	c.Recognise = func(u *api.AuthInfo) bool { return yes && u.Exec != nil && u.Exec.Command == "aws" }
	b := listed(c)
	b.Adopt = adopt
	return b
}

func TestAdoption(t *testing.T) {
	t.Run("no twin is added", func(t *testing.T) {
		w := newWorld(t, byAnotherTool+"current-context: theirs\n")
		wantChanges(t, w.sync(recognised(true, false)), "exists theirs")
		w.wantNoWrite()
	})
	t.Run("another identity is no twin", func(t *testing.T) {
		w := newWorld(t, byAnotherTool)
		wantChanges(t, w.sync(recognised(false, true)), "added a")
		if _, user := w.route("theirs"); user.Exec.Command != "aws" || len(user.Extensions) > 0 {
			t.Errorf("their user changed:\n%s", w.text())
		}
	})
	t.Run("names and namespace stay", func(t *testing.T) {
		w := newWorld(t, byAnotherTool)
		wantChanges(t, w.sync(recognised(true, true)), "adopted theirs")
		cluster, user := w.route("theirs")
		if c := w.config().Contexts["theirs"]; c.Cluster != "arn" || c.AuthInfo != "arn" || c.Namespace != "shop" ||
			string(cluster.CertificateAuthorityData) != "ca" || user.Exec.Command != "helper" {
			t.Errorf("got\n%s", w.text())
		}
		wantChanges(t, w.sync(recognised(true, false)), "unchanged theirs")
		w.wantNoWrite()
	})
	t.Run("a shared user keeps serving the others", func(t *testing.T) {
		w := newWorld(t, byAnotherTool)
		w.edit(func(c *api.Config) {
			c.Clusters["b"], c.Contexts["b"] = &api.Cluster{Server: server("b")}, &api.Context{Cluster: "b", AuthInfo: "arn"}
		})
		w.sync(recognised(true, true))
		_, adopted := w.route("theirs")
		if _, other := w.route("b"); other.Exec.Command != "aws" || adopted.Exec.Command != "helper" {
			t.Errorf("got\n%s", w.text())
		}
	})
}

func TestASecondhandRecordNeverOverridesTheProvider(t *testing.T) {
	stale := found("a")
	stale.Cluster.Server = server("stale")
	state := merge.Batch{Listings: []merge.Listing{{Provider: "terraform", Scope: "state", Clusters: []merge.Cluster{stale}, Complete: true, Secondhand: true}}}
	for name, runs := range map[string][][]merge.Batch{
		"before":   {{state}, {listed(found("a"))}},
		"after":    {{listed(found("a"))}, {state}},
		"together": {{state, listed(found("a"))}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			for _, batches := range runs {
				w.sync(batches...)
			}
			w.wantContexts("a")
			w.wantRoute("a", server("a"), "")
			w.sync(state)
			w.wantNoWrite()
		})
	}
}

func TestSyncChangesAnEntryInTheFileThatOwnsIt(t *testing.T) {
	second := newWorld(t, "")
	second.sync(listed(found("a")))
	w := newWorld(t, "", single("x"), second.text())
	w.files[0].Missing = true

	moved := found("a")
	moved.Cluster.Server = server("moved")
	if w.sync(listed(moved)); !slices.Equal(w.wrote, []string{"/kube/file2"}) {
		t.Errorf("an update wrote %s", w.wrote)
	}
	if w.sync(listed(moved, found("b"))); !slices.Equal(w.wrote, []string{"/kube/file1"}) {
		t.Errorf("an addition wrote %s, want the first file that exists", w.wrote)
	}
}
