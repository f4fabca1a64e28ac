package merge_test

import (
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/merge"
)

func (w *world) wantMarks(n int) {
	w.t.Helper()
	if got := strings.Count(w.text(), "name: kcm\n"); got != n {
		w.t.Fatalf("%d marks, want %d:\n%s", got, n, w.text())
	}
}

func (w *world) fingerprint(cluster string) string {
	marks, _ := kubeconfig.EntryMarks(w.config())
	return kubeconfig.Fingerprint(w.config().Clusters[cluster], marks[cluster])
}

// moved returns a cluster after its provider has changed its address and its credential.
func moved(name string) merge.Cluster {
	c := found(name)
	c.Cluster.Server, c.User = server("moved"), api.AuthInfo{Token: "fake-moved"}
	return c
}

func forced(b merge.Batch) merge.Batch {
	b.Force = true
	return b
}

func TestOnlyTheContextCarriesAMark(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a"), found("b")))
	w.wantMarks(2)
	before := w.fingerprint("a")
	w.edit(func(c *api.Config) { c.Contexts["mine"] = c.Contexts["a"]; delete(c.Contexts, "a") })
	wantChanges(t, w.sync(listed(moved("a"), found("b"))), "updated mine, unchanged b")
	w.wantRoute("mine", server("moved"), "fake-moved")
	if w.wantMarks(2); w.fingerprint("a") != before || w.fingerprint("b") == before {
		t.Errorf("the fingerprint does not follow the cluster:\n%s", w.text())
	}
}

func TestAMarkDoesNotSpeakForSomeoneElsesEntries(t *testing.T) {
	for name, edit := range map[string]func(*api.Config){
		"equal ones under other names": func(c *api.Config) {
			c.Clusters["theirs"], c.AuthInfos["theirs"] = c.Clusters["a"], c.AuthInfos["a"]
			delete(c.Clusters, "a")
			delete(c.AuthInfos, "a")
			c.Contexts["a"].Cluster, c.Contexts["a"].AuthInfo = "theirs", "theirs"
		},
		"another cluster under the same name": func(c *api.Config) {
			c.Clusters["a"] = &api.Cluster{Server: server("theirs"), CertificateAuthorityData: []byte("theirs")}
			c.Contexts["a"].AuthInfo = "x"
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, single("x"))
			w.sync(listed(found("a")))
			w.edit(edit)
			before, c := w.config(), w.config().Contexts["a"]
			for _, step := range []struct {
				batch merge.Batch
				want  string
			}{{forced(listed(moved("a"))), "kept a"}, {pruning(), "gone a"}, {forced(pruning()), "removed a"}} {
				wantChanges(t, w.sync(step.batch), step.want)
				now := w.config()
				if route(t, now.Clusters[c.Cluster], now.AuthInfos[c.AuthInfo]) != route(t, before.Clusters[c.Cluster], before.AuthInfos[c.AuthInfo]) {
					t.Fatalf("their entries changed:\n%s", w.text())
				}
			}
		})
	}
}

func TestAMarkDoesNotSpeakForAnEntryThatHidesItsOwn(t *testing.T) {
	synced := newWorld(t, "")
	synced.sync(listed(found("a")))
	theirs := "clusters:\n- {name: a, cluster: {server: \"https://a.invalid\"}}\nusers:\n- {name: a, user: {token: fake-theirs}}\n"
	w := newWorld(t, theirs, synced.text())
	wantChanges(t, w.sync(forced(listed(moved("a")))), "kept a")
	w.wantNoWrite()
}

func TestAContextThatIsPointedBackHasItsEntriesAgain(t *testing.T) {
	w := newWorld(t, single("x"))
	w.sync(listed(found("a")))
	point := func(to string) {
		w.edit(func(c *api.Config) { c.Contexts["a"].Cluster, c.Contexts["a"].AuthInfo = to, to })
	}
	point("x")
	wantChanges(t, w.sync(listed(found("a"))), "kept a")
	point("a")
	wantChanges(t, w.sync(listed(moved("a"))), "updated a")
	w.wantRoute("a", server("moved"), "fake-moved")
}

func TestWhatDeleteContextLeavesIsReusedOnlyIfUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		edit          func(*api.Config)
		cluster, user string
	}{
		"unchanged":      {func(*api.Config) {}, "a", "a"},
		"another server": {func(c *api.Config) { c.Clusters["a"].Server = server("mine") }, "a-2", "a"},
		"a proxy":        {func(c *api.Config) { c.Clusters["a"].ProxyURL = "socks5://localhost:1080" }, "a-2", "a"},
		"another login":  {func(c *api.Config) { c.AuthInfos["a"].Exec.Env[0].Value = "mine" }, "a", "a-2"},
		"in use":         {func(c *api.Config) { c.Contexts["mine"] = &api.Context{Cluster: "x", AuthInfo: "a"} }, "a", "a-2"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, single("x"))
			w.sync(listed(found("a")))
			w.edit(func(config *api.Config) { delete(config.Contexts, "a"); c.edit(config) })
			left := w.config()
			w.sync(forced(pruning()))
			w.wantNoWrite()

			wantChanges(t, w.sync(forced(listed(found("a")))), "added a")
			now := w.config()
			if got := now.Contexts["a"]; got.Cluster != c.cluster || got.AuthInfo != c.user ||
				route(t, now.Clusters["a"], now.AuthInfos["a"]) != route(t, left.Clusters["a"], left.AuthInfos["a"]) {
				t.Fatalf("got\n%s", w.text())
			}
			wantChanges(t, w.sync(listed(moved("a"))), "updated a")
			w.wantRoute("a", server("moved"), "fake-moved")
		})
	}
}

func TestALeftoverDoesNotTakeTheUserAlias(t *testing.T) {
	w, b := newWorld(t, ""), listed(found("a"))
	b.UserAlias = "me"
	w.sync(b)
	w.edit(func(c *api.Config) { clear(c.Contexts) })
	wantChanges(t, w.sync(b), "added me")
}

func TestEntriesThatOutliveTheirContextStayKcms(t *testing.T) {
	for name, remove := range map[string]func(*merge.Plan) error{
		"remove": func(p *merge.Plan) error { return p.Remove("a") },
		"delete": func(p *merge.Plan) error { return p.Delete(&api.Config{Contexts: map[string]*api.Context{"a": nil}}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sync(listed(found("a")))
			w.edit(func(c *api.Config) { c.Contexts["mine"] = &api.Context{Cluster: "a", AuthInfo: "a"} })
			before := w.fingerprint("a")
			if w.apply(remove); w.fingerprint("a") != before {
				t.Errorf("a terminal on the other context would lose it:\n%s", w.text())
			}
			w.edit(func(c *api.Config) { clear(c.Contexts) })
			w.sync(listed(moved("a")))
			if w.wantMarks(1); w.config().Clusters["a"].Server != server("moved") || w.config().AuthInfos["a"].Token != "fake-moved" {
				t.Errorf("the entries were not reused:\n%s", w.text())
			}
		})
	}
}

func TestAUserThatKcmCopiesStaysKcms(t *testing.T) {
	withToken := func(token string) merge.Batch {
		c := found("a")
		c.User = api.AuthInfo{Token: token}
		return listed(c)
	}
	for name, split := range map[string]func(*world){
		"for a tunnel": func(w *world) {
			tunnel := &kubeconfig.Tunnel{Command: "kcm"}
			tunnel.Via, tunnel.To, tunnel.Port = "ssh://hop.invalid", "a.invalid:443", 12000
			w.apply(func(p *merge.Plan) error { return p.SetTunnel("a", tunnel) })
			w.apply(func(p *merge.Plan) error { return p.SetTunnel("a", nil) })
		},
		"for an import": func(w *world) {
			w.importText("/in/a.yaml", strings.ReplaceAll(export(w.t, w.files, true, "a"), "fake-old", "fake-imported"), merge.ImportOptions{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, single("x"))
			w.sync(withToken("fake-old"))
			w.edit(func(c *api.Config) { c.Contexts["x"].AuthInfo = "a" })
			if split(w); w.config().Contexts["a"].AuthInfo == "a" {
				t.Fatalf("the user is still shared:\n%s", w.text())
			}
			w.sync(forced(withToken("fake-new")))
			w.wantRoute("a", server("a"), "fake-new")
			w.wantRoute("x", server("x"), "fake-old")
		})
	}
}

func TestKeepNewKeepsWhatASyncHasWrittenSince(t *testing.T) {
	w := newWorld(t, "")
	w.sync(listed(found("a")))
	earlier := w.text()
	w.sync(listed(moved("a"), found("b")))
	w.restore(earlier, true)
	w.wantContexts("a", "b")
	w.wantMarks(2)
	// The moved values count as the provider's, and not as the user's edits.
	wantChanges(t, w.sync(listed(found("a"), found("b"))), "updated a, unchanged b")
	w.wantRoute("a", server("a"), "")
}
