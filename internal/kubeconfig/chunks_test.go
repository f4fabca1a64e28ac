package kubeconfig_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/kubeconfigtest"
)

func wantAsClientcmd(t kubeconfigtest.T, data []byte) {
	t.Helper()
	want, wantErr := clientcmd.Load(data)
	got, err := kubeconfig.Load("config", data)
	if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v, %v\nfrom:\n%s", got, err, want, wantErr, data)
	}
}

// traps look like a place to cut, or change the meaning of the lines after them.
var traps = []string{
	`- name: "open`, `- name: 'open`, `- {name: open,`, `close"`, `close'`, `  }`, `- name: twice`, `- name: twice`, `-`, `- []`,
	`users:`, `contexts: []`, `clusters: # note`, `current-context: "open`, `kind: Other`, `apiVersion: __internal`, `<<: {users: []}`,
	`---`, `...`, `# note`, "# \x01", ``, ` x: y`, "\t- name: tab", `  - name: deeper`, `- name: |+`, `- name: plain`, `  continued`,
	`- name: &a anchored`, `- name: *a`, "- name: a\r- name: b", "- name: c\u2028users:", `preferences: {colors: true}`, `? users`,
}

func TestLoadingInChunksGivesWhatClientcmdGives(t *testing.T) {
	kubeconfig.CutEverything(t)
	for _, sample := range kubeconfigtest.Samples(t) {
		wantAsClientcmd(t, sample.Data)
	}
	plain := slices.Collect(strings.Lines(string(kubeconfigtest.Read(t, "canonical.yaml"))))
	if !kubeconfig.LoadsInChunks([]byte(strings.Join(plain, ""))) {
		t.Fatal("kubectl's own layout is not cut, so this would show nothing")
	}
	for _, trap := range traps {
		for at := range len(plain) + 1 {
			wantAsClientcmd(t, []byte(strings.Join(slices.Insert(slices.Clone(plain), at, trap+"\n"), "")))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Collect(strings.Lines(string(kubeconfigtest.File().Draw(t, "file"))))
		for _, trap := range rapid.SliceOfN(rapid.SampledFrom(traps), 0, 3).Draw(t, "traps") {
			lines = slices.Insert(lines, rapid.IntRange(0, len(lines)).Draw(t, "at"), trap+"\n")
		}
		wantAsClientcmd(t, []byte(strings.Join(lines, "")))
	})
}

func TestAValueThatSpansCutsIsReadAsOne(t *testing.T) {
	kubeconfig.CutEverything(t)
	for _, text := range []string{
		"users:\n- name: \"a\n- name: b\n- name: c\"\n",
		"current-context: 'a\nusers:\n- name: b\nkind: Config'\n",
		"users:\n- name: a\n  user: {token: \"x\ncontexts:\n- name: b\"}\n",
	} {
		if _, err := clientcmd.Load([]byte(text)); err != nil {
			t.Fatal(err)
		}
		wantAsClientcmd(t, []byte(text))
	}
}

func TestChangingALoadedConfigDoesNotChangeTheNextLoad(t *testing.T) {
	kubeconfig.CutEverything(t)
	data := []byte("users:\n- name: a\n  user: {exec: {command: x, args: [one]}}\ncontexts:\n- name: a\n  context: {user: a}\n")
	config, err := kubeconfig.Load("config", data)
	if err != nil {
		t.Fatal(err)
	}
	config.AuthInfos["a"].Exec.Args[0], config.Contexts["a"].Namespace = "two", "web"
	kubeconfig.Mark{ID: "x"}.Write(&config.Contexts["a"].Extensions)
	wantAsClientcmd(t, data)
	wantAsClientcmd(t, append(data, "- name: b\n"...))
}

func TestALargeFileIsComparedAndRedactedLikeASmallOne(t *testing.T) {
	file := func(first string) string {
		var contexts, users strings.Builder
		for i := range 500 {
			fmt.Fprintf(&contexts, "- name: c%d\n  context:\n    user: u%d\n", i, i)
			fmt.Fprintf(&users, "- name: u%d\n  user:\n    token: fake-%d\n", i, i)
		}
		return first + "\ncurrent-context: c0\ncontexts:\n" + contexts.String() + "users:\n" + users.String()
	}
	large := file("# - -")
	if !kubeconfig.LoadsInChunks([]byte(large)) || kubeconfig.LoadsInChunks([]byte(file("# & *"))) {
		t.Fatal("the two files are read in the same way, so this would show nothing")
	}
	for from, c := range map[string]struct {
		to       string
		switched bool
	}{
		"current-context: c0": {"current-context: c7", true},
		"    user: u250\n":    {"    user: u250\n    namespace: web\n", true},
		"fake-250\n":          {"fake-rotated\n", false},
		"name: c250\n":        {"name: c251\n", false},
	} {
		changed := strings.Replace(large, from, c.to, 1)
		if got := kubeconfig.OnlySwitched([]byte(large), []byte(changed)); got != c.switched {
			t.Errorf("with %q, OnlySwitched is %v", c.to, got)
		}
		_, got := kubeconfig.Redact([]byte(large), []byte(changed))
		_, want := kubeconfig.Redact([]byte(file("# & *")), []byte(strings.Replace(changed, "# - -", "# & *", 1)))
		if got[len("# - -"):] != want[len("# & *"):] {
			t.Errorf("with %q, the redacted file is:\n%s", c.to, got)
		}
	}
}

func TestWritingInBatchesGivesWhatClientcmdGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := kubeconfigtest.Config().Draw(t, "config")
		for i := range 130 {
			config.Contexts[fmt.Sprint("c", i)] = &api.Context{}
		}
		got, err := kubeconfig.Write(config)
		if want := kubeconfigtest.Write(t, config); err != nil || string(got) != want {
			t.Fatalf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	})
}

func TestLinesAreThoseOfTheWholeFile(t *testing.T) {
	data := kubeconfigtest.Read(t, "canonical.yaml")
	whole := kubeconfig.FindLines(data)
	kubeconfig.CutEverything(t)
	inChunks := kubeconfig.FindLines(append(data, "# another content, so that it is loaded anew\n"...))
	if whole.Current == 0 || whole.Entries["users"]["beta-user"] == 0 || !reflect.DeepEqual(inChunks, whole) {
		t.Errorf("in chunks they are %v, and whole %v", inChunks, whole)
	}
}
