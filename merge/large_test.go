package merge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/testenv"
	"kcm/merge"
)

// A large file is edited with most of it folded away, unless it may have aliases.
func TestFoldingALargeFileChangesNoEdit(t *testing.T) {
	testenv.Long(t, "edits a large file many times")
	const size, folded, whole = 200, "# - -", "# & *"
	var clusters, contexts, users strings.Builder
	for i := range size {
		fmt.Fprintf(&clusters, "@- name: c%d\n@  cluster:\n@    server: https://c%d.invalid # near\n", i, i)
		fmt.Fprintf(&contexts, "# about c%d\n@- name: c%[1]d\n@  context: {cluster: c%[1]d, user: c%[1]d}\n\n", i)
		fmt.Fprintf(&users, "@- name: c%d\n@  user:\n@    token: 'fake-%[1]d'\n", i)
	}
	template := "\nclusters:\n" + clusters.String() + "current-context: c0\ncontexts:\n" + contexts.String() + "users:\n" + users.String() + "# end\n"

	rapid.Check(t, func(t *rapid.T) {
		body := strings.NewReplacer(
			"@", rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent"),
			"\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")).Replace(template)
		if hidden := kubeconfig.Fold([]byte(folded+body), func(_, _ string) bool { return false }).Hidden; len(hidden) != 3 {
			t.Fatalf("only %d lists are folded", len(hidden))
		}
		first, count := rapid.IntRange(0, size-1).Draw(t, "first"), rapid.SampledFrom([]int{1, 2, 70, size}).Draw(t, "count")
		action := rapid.SampledFrom([]string{"rename", "remove", "namespace", "put"}).Draw(t, "action")
		edit := func(text string) string {
			p := merge.NewPlan([]merge.File{{Path: "/config", Data: []byte(text)}})
			for i := first; i < min(first+count, size); i++ {
				name := fmt.Sprint("c", i)
				var err error
				switch action {
				case "rename":
					err = p.Rename(name, name+"-new")
				case "remove":
					err = p.Remove(name)
				case "namespace":
					err = p.SetNamespace(name, "web")
				default:
					err = p.Put(&api.Config{AuthInfos: map[string]*api.AuthInfo{name: {Token: "rotated"}, name + "-new": {Token: "new"}}})
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			writes, err := p.Writes()
			if err != nil {
				t.Fatal(err)
			}
			return string(writes[0].New[len(folded):])
		}
		if got, want := edit(folded+body), edit(whole+body); got != want {
			t.Fatalf("folded, the edit gives\n%s\nand whole\n%s", got, want)
		}
	})
}

func TestThousandsOfEntriesAreAddedInOrderAndRemoved(t *testing.T) {
	const old = "contexts:\n- name: old # stays\n"
	config := api.NewConfig()
	var added strings.Builder
	for i := range 8500 {
		config.Contexts[fmt.Sprintf("c%04d", i)] = &api.Context{Cluster: "a", AuthInfo: "b"}
		fmt.Fprintf(&added, "- context:\n    cluster: a\n    user: b\n  name: c%04d\n", i)
	}
	edit := func(text, want string, build func(*merge.Plan) error) {
		p := merge.NewPlan([]merge.File{{Path: "/config", Data: []byte(text)}})
		if err := build(p); err != nil {
			t.Fatal(err)
		}
		if writes, err := p.Writes(); err != nil || string(writes[0].New) != want {
			t.Errorf("got %v, or another text", err)
		}
	}
	edit(old, old+added.String(), func(p *merge.Plan) error { return p.Put(config) })
	edit(old+added.String(), old, func(p *merge.Plan) error { return p.Remove(slices.Collect(maps.Keys(config.Contexts))...) })
}
