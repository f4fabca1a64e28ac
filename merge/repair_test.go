package merge_test

import (
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge"
)

func repair(p *merge.Plan) error {
	p.Repair()
	return nil
}

func TestRepairChangesOnlyTheFault(t *testing.T) {
	swap := func(old, new string) string { return strings.Replace(canonical(t), old, new, 1) }
	exec := func(version string) string {
		return swap("token: fake-beta", "exec: {apiVersion: client.authentication.k8s.io/"+version+", command: aws} # why")
	}
	for name, c := range map[string]struct{ file, want string }{
		"bare number":      {swap("name: beta\n", "name: 007 # why\n"), swap("name: beta\n", "name: \"007\" # why\n")},
		"bare keyword":     {swap("shop", "off"), swap("shop", `"off"`)},
		"bare token":       {swap("fake-beta", "1e5"), swap("fake-beta", `"1e5"`)},
		"exact copy":       {canonical(t) + "- name: beta-user\n  user: {token: fake-beta}\n", canonical(t)},
		"dangling current": {swap("current-context: alpha", "current-context: gone"), swap("current-context: alpha", `current-context: ""`)},
		"v1alpha1":         {exec("v1alpha1"), exec("v1beta1")},
		"the file twice":   {canonical(t) + canonical(t), canonical(t)},
		"nothing wrong":    {canonical(t), canonical(t)},
		"beyond repair":    {swap("shop", "off") + "preferences: [\n", swap("shop", "off") + "preferences: [\n"},
		"a foreign part":   {canonical(t) + "---\nkind: Secret\n", canonical(t) + "---\nkind: Secret\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.file)
			if changes := w.apply(repair); w.text() != c.want || (len(changes) == 0) != (c.file == c.want) {
				t.Errorf("reported %+v and left\n%s", changes, w.text())
			}
			wantChanges(t, w.apply(repair), "")
		})
	}
}

func TestRepairBringsBackWhatKubectlIgnores(t *testing.T) {
	one, two := kubeconfigtest.Single("default", server("one"), "fake-one"), kubeconfigtest.Single("default", server("two"), "fake-two")
	for name, c := range map[string]struct{ file, seen, hidden string }{
		"cat":          {one + two, "two", "one"},
		"two document": {one + "---\n" + two, "one", "two"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.file)
			w.apply(repair)
			w.wantRoute("default", server(c.seen), "fake-"+c.seen)
			w.wantRoute("default-"+c.hidden+".invalid", server(c.hidden), "fake-"+c.hidden)
			wantChanges(t, w.apply(repair), "")
		})
	}
}

func TestRepairPairsPastedEntriesByOrderAndStopsKubectl(t *testing.T) {
	w := newWorld(t, `clusters:
- {name: default, cluster: {server: "https://one.invalid"}}
- {name: default, cluster: {server: "https://two.invalid"}}
contexts:
- {name: default, context: {cluster: default, user: default}}
- {name: default, context: {cluster: default, user: default}}
current-context: default
users:
- {name: default, user: {token: fake-one}}
- {name: default, user: {token: fake-two}}
`)
	w.apply(repair)
	w.wantRoute("default", server("one"), "fake-one")
	w.wantRoute("default-2", server("two"), "fake-two")
	if current := w.config().CurrentContext; current != "" {
		t.Errorf("%q is still current, though its meaning was a guess", current)
	}
}

func TestRepairKeepsACurrentContextThatAnotherFileMayHold(t *testing.T) {
	for _, second := range []string{single("b"), "users: [\n"} {
		w := newWorld(t, "current-context: b\n", second)
		w.apply(repair)
		w.wantNoWrite()
	}
}

func TestRepairLetsNoOtherFilesChoiceTakeOver(t *testing.T) {
	w := newWorld(t, "current-context: gone\n", single("prod"))
	if w.apply(repair); merge.NewPlan(w.files).Current() != "" {
		t.Error("kubectl now talks to a cluster that nobody chose")
	}
}

func (w *world) restore(earlier string, keepNew bool) {
	w.t.Helper()
	w.apply(func(p *merge.Plan) error {
		return p.Restore(merge.File{Path: w.files[0].Path, Data: []byte(earlier)}, keepNew)
	})
}

func TestRestoreGivesBackTheBytesAndKeepsTheCurrentContext(t *testing.T) {
	for name, c := range map[string]struct{ today, earlier, want string }{
		"overwritten":        {single("x"), canonical(t), canonical(t)},
		"unreadable":         {"{{", canonical(t), canonical(t)},
		"emptied":            {"", canonical(t), canonical(t)},
		"back to unreadable": {canonical(t), "{{", "{{"},
		"switched since":     {single("beta"), canonical(t), strings.Replace(canonical(t), "current-context: alpha", "current-context: beta", 1)},
	} {
		w := newWorld(t, c.today)
		if w.restore(c.earlier, false); w.text() != c.want {
			t.Errorf("%s: got\n%s", name, w.text())
		}
	}
}

func TestRestoreCanKeepWhatIsNew(t *testing.T) {
	t.Run("a new cluster", func(t *testing.T) {
		w := newWorld(t, single("new"))
		w.restore(canonical(t), true)
		if w.wantContexts("alpha", "beta", "new"); w.config().CurrentContext != "new" {
			t.Error("the current context moved")
		}
	})
	t.Run("a new cluster under an old name", func(t *testing.T) {
		w := newWorld(t, kubeconfigtest.Single("a", server("new"), "fake-new"))
		w.restore(single("a"), true)
		w.wantRoute("a", server("a"), "fake-a")
		w.wantRoute(w.config().CurrentContext, server("new"), "fake-new")
	})
	t.Run("a rotated credential", func(t *testing.T) {
		w := newWorld(t, kubeconfigtest.Single("a", server("a"), "fake-new"))
		w.restore(single("a"), true)
		w.wantContexts("a")
		w.wantRoute("a", server("a"), "fake-new")
	})
	t.Run("a synced cluster that moved", func(t *testing.T) {
		w := newWorld(t, single("x"))
		w.sync(listed(found("a")))
		earlier, moved := w.text(), found("a")
		moved.Cluster.Server = server("moved")
		w.sync(listed(moved))
		w.edit(func(c *api.Config) { delete(c.Contexts, "x") })
		w.restore(earlier, true)
		w.wantContexts("a", "x")
		w.wantRoute("a", server("moved"), "")
		wantChanges(t, w.sync(listed(moved)), "unchanged a")
	})
}
