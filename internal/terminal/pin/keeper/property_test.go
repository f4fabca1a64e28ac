package keeper

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"kcm/internal/index"
	"kcm/internal/terminal/pin"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge/store"
)

var scopes = map[bool]pin.ScopeKind{false: pin.All, true: pin.Listed}

// values returns every server and token of a config.
func values(config *api.Config) []string {
	var all []string
	for _, c := range config.Clusters {
		all = append(all, c.Server)
	}
	for _, u := range config.AuthInfos {
		all = append(all, u.Token)
	}
	return slices.DeleteFunc(all, func(value string) bool { return value == "" })
}

// kept returns the text of the history and of all that has been set aside.
func (d *desk) kept() (all string) {
	files := store.New(d.real)
	revisions, err := files.History()
	d.must(err)
	for _, r := range revisions {
		_, w, err := files.Revision(r.Number)
		d.must(err)
		all += string(w.New)
	}
	for _, left := range Leftovers() {
		all += d.text(left.Path)
	}
	return all
}

// randomEdit is what a tool might do to a kubeconfig. value has not been used before.
func randomEdit(t *rapid.T, value string) func(*api.Config) {
	name := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "new", "other"})
	kind := rapid.SampledFrom([]string{"add", "renew", "repoint", "rename", "remove", "use", "namespace", "overwrite"}).Draw(t, "edit")
	first, second := name.Draw(t, "first"), name.Draw(t, "second")
	return func(config *api.Config) {
		c := config.Contexts[first]
		switch {
		case kind == "overwrite":
			*config = *api.NewConfig()
			add(config, first, value)
			config.CurrentContext = first
		case kind == "add":
			add(config, first, value)
		case c == nil:
		case kind == "renew":
			config.AuthInfos[c.AuthInfo] = &api.AuthInfo{Token: "token-" + value}
		case kind == "repoint":
			config.Clusters[c.Cluster] = &api.Cluster{Server: "https://" + value + ".invalid"}
		case kind == "rename" && config.Contexts[second] == nil:
			config.Contexts[second] = c
			delete(config.Contexts, first)
			if config.CurrentContext == first {
				config.CurrentContext = second
			}
		case kind == "remove":
			delete(config.Contexts, first)
		case kind == "use":
			config.CurrentContext = first
		case kind == "namespace":
			c.Namespace = value
		}
	}
}

func TestEditsOnBothSidesLoseNothingAndNeverMoveThePin(t *testing.T) {
	newDesk := scratchHome(t)
	rapid.Check(t, func(t *rapid.T) {
		_ = os.RemoveAll(asideDir())
		d := newDesk(t, "a", "b", "c", "d", "e")
		isolate := rapid.Bool().Draw(t, "isolate")
		p := d.pin("a", func(p *pin.Pin) { p.Scope.Kind = scopes[isolate] })
		chosen, count := currentServer(d.load(p.Path)), 0
		for range rapid.IntRange(1, 3).Draw(t, "prompts") {
			written, realBefore := d.load(p.Path), d.load(d.real)
			for range rapid.IntRange(1, 5).Draw(t, "edits") {
				count++
				d.edit(rapid.SampledFrom([]string{p.Path, d.real}).Draw(t, "file"), randomEdit(t, fmt.Sprint("v", count)))
			}
			pinned, real := d.load(p.Path), d.load(d.real)
			if server := currentServer(pinned); server != "" {
				chosen = server
			}

			d.refresh(p)

			after := d.load(d.real)
			if server := currentServer(d.load(p.Path)); server != "" && server != chosen {
				t.Fatalf("the pin led to %s, and now leads to %s", chosen, server)
			}
			if after.CurrentContext != real.CurrentContext && after.Contexts[real.CurrentContext] != nil {
				t.Fatalf("the file moved from %q to %q", real.CurrentContext, after.CurrentContext)
			}
			// A value may go only if the pin had it, and a tool took it out there.
			for _, value := range slices.Concat(values(pinned), values(real)) {
				removedInPin := slices.Contains(values(written), value) && !slices.Contains(values(pinned), value)
				removedInFile := slices.Contains(values(realBefore), value) && !slices.Contains(values(real), value)
				if !slices.Contains(values(after), value) && !removedInPin && !removedInFile && !d.isKeptCredential(value) {
					t.Fatalf("%s is lost:\n%s", value, d.text(d.real))
				}
			}
			for name := range real.Contexts {
				if removed := written.Contexts[name] != nil && pinned.Contexts[name] == nil; after.Contexts[name] == nil && !removed {
					t.Fatalf("the file's context %q is lost", name)
				}
			}
			for name, c := range pinned.Contexts {
				kept := slices.ContainsFunc(slices.Collect(maps.Values(after.Contexts)), func(other *api.Context) bool {
					return other.Cluster == c.Cluster || after.Clusters[other.Cluster] != nil && after.Clusters[other.Cluster].Server == serverOf(pinned, name)
				})
				if written.Contexts[name] == nil && !kept {
					t.Fatalf("the pin's context %q is lost:\n%s", name, d.text(d.real))
				}
			}
		}
	})
}

// clientcmd is the judge of the text that is cut and pasted.
func TestAPinHoldsWhatTheFileHolds(t *testing.T) {
	newDesk := scratchHome(t)
	rapid.Check(t, func(t *rapid.T) {
		d := newDesk(t)
		d.must(clientcmd.WriteToFile(*kubeconfigtest.Config().Draw(t, "config"), d.real))
		view, err := index.Load([]string{d.real})
		d.must(err)
		names, err := view.Names()
		d.must(err)
		if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) == 0 {
			t.Skip("no context")
		}
		name, isolate := rapid.SampledFrom(names).Draw(t, "context"), rapid.Bool().Draw(t, "isolate")
		p := d.pin(name, func(p *pin.Pin) { p.Scope.Kind, p.Namespace = scopes[isolate], "yes" })

		want, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: d.real}).Load()
		d.must(err)
		own := want.Contexts[name]
		own.Namespace = "yes"
		if isolate {
			maps.DeleteFunc(want.Contexts, func(other string, _ *api.Context) bool { return other != name })
			maps.DeleteFunc(want.Clusters, func(other string, _ *api.Cluster) bool { return other != own.Cluster })
			maps.DeleteFunc(want.AuthInfos, func(other string, _ *api.AuthInfo) bool { return other != own.AuthInfo })
		}
		got := d.load(p.Path)
		if isEdit(p, []byte(d.text(p.Path))) {
			t.Fatalf("kcm takes its own pin for an edit")
		}
		if takeEndID(got) == "" {
			t.Fatalf("the pin has no second ID:\n%s", d.text(p.Path))
		}
		same := maps.EqualFunc(got.Contexts, want.Contexts, contexts.same) &&
			maps.EqualFunc(got.Clusters, want.Clusters, clusters.same) && maps.EqualFunc(got.AuthInfos, want.AuthInfos, users.same)
		if !same || got.CurrentContext != name {
			t.Fatalf("the file is:\n%s\nand the pin:\n%s", d.text(d.real), d.text(p.Path))
		}

		// kubectl's own spelling of the same entries is no change.
		before := d.text(d.real)
		d.edit(p.Path, func(*api.Config) {})
		if d.refresh(p); d.text(d.real) != before {
			t.Fatalf("the file was:\n%s\nand is:\n%s", before, d.text(d.real))
		}
	})
}

// Of two credentials under one name, one is in the history or set aside. No server is.
func (d *desk) isKeptCredential(value string) bool {
	return strings.HasPrefix(value, "token-") && strings.Contains(d.kept(), value+"\n")
}
