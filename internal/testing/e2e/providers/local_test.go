package providers_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

func TestAFolderStaysMerged(t *testing.T) {
	u := newUser(t)
	pi := u.Write(t, "hosts/pi/k3s.yaml", kubeconfig("default", "192.0.2.1"))
	nuc := u.Write(t, "hosts/nuc/k3s.yaml", kubeconfig("default", "192.0.2.2"))
	u.kcm(0, "sync", "file", "~/hosts/**/k3s.yaml", "--dry-run").says("default.k3s.pi")
	u.has()
	u.kcm(0, "sync", "file", "~/hosts/**/k3s.yaml", "--prune", "--save", "lab")
	u.has("default.k3s.nuc", "default.k3s.pi")

	u.Write(t, pi, "users: [{token: "+secret)
	u.Write(t, nuc, kubeconfig("default", "192.0.2.3"))
	u.kcm(3, "sync").says(pi)
	if server := u.has("default.k3s.nuc", "default.k3s.pi").Clusters["default.k3s.nuc"].Server; server != "https://192.0.2.3" {
		t.Errorf("the server is %s", server)
	}
	u.must(os.Remove(pi))
	u.kcm(0, "sync")
	u.has("default.k3s.nuc")
}

func TestATemplateKeepsTheContextsOwnNames(t *testing.T) {
	u := newUser(t)
	u.Write(t, "clusters/a.yaml", kubeconfig("shop", "192.0.2.1"))
	u.kcm(0, "sync", "file", "clusters", "--name-template", "{{.Cluster}}")
	u.has("shop")
}

func TestAPluginGetsWhatFollowsTheDashes(t *testing.T) {
	u := newUser(t)
	u.Write(t, "output", kubeconfig("lab", "192.0.2.1"))
	u.script("kcm-provider-lab", `printf '[%s]' "$@" >~/args; echo looking >&2; cat ~/output`)
	received := func() {
		t.Helper()
		if got := u.Read(t, "args"); got != "[--dry-run][two, words][--][--help]" {
			t.Errorf("the plugin got %s", got)
		}
		u.Write(t, "args", "")
	}
	u.kcm(0, "sync", "lab", "--prune", "--save", "lab", "--", "--dry-run", "two, words", "--", "--help").says("looking")
	received()
	u.has("lab")
	u.kcm(0, "sync")
	received()
}

func TestASecretArgumentStaysOutOfTheHistory(t *testing.T) {
	u := newUser(t)
	u.Write(t, "output", kubeconfig("lab", "192.0.2.1"))
	u.script("kcm-provider-lab", "cat ~/output")
	u.kcm(0, "sync", "lab", "--", "--token", secret)
	u.kcm(0, "history").says("lab")
}

func TestAPluginThatMisbehavesChangesNothing(t *testing.T) {
	u := newUser(t)
	u.Write(t, "output", kubeconfig("lab", "192.0.2.1"))
	u.script("kcm-provider-lab", "cat ~/output")
	u.kcm(0, "sync", "lab")
	before := u.Read(t, u.Kubeconfig)
	u.Write(t, "output", kubeconfig("other", "192.0.2.2"))
	for script, want := range map[string]string{
		"cat ~/output; exit 7":   "exit status 7",
		"echo 'error: no login'": "not a kubeconfig",
		"true":                   "printed nothing",
	} {
		u.script("kcm-provider-lab", script)
		u.kcm(1, "sync", "lab", "--prune").says(want)
	}
	u.script("kcm-provider-lab", "cat ~/output; sleep 600")
	u.kcm(1, "sync", "lab", "--prune", "--timeout", "200ms").says("did not finish")
	if after := u.Read(t, u.Kubeconfig); after != before {
		t.Errorf("the kubeconfig became:\n%s", after)
	}
}

func TestTheKindExampleAdoptsWhatKindWrote(t *testing.T) {
	u := newUser(t)
	u.PrependPath(filepath.Join(testenv.Root(), "examples", "plugins"))
	u.script("kind", `if [ "$2" = clusters ]; then ls ~/kind; else cat ~/kind/"$4"; fi`)
	dev := u.Write(t, "kind/dev", kubeconfig("kind-dev", "127.0.0.1:40001"))
	u.kcm(0, "import", dev)
	u.kcm(0, "sync", "kind").says("--adopt")
	u.kcm(0, "sync", "kind", "--adopt")
	u.has("kind-dev")
	u.must(os.Remove(dev))
	u.kcm(0, "sync", "kind", "--prune")
	u.has()
}

func TestTheListingInTheManual(t *testing.T) {
	u := newUser(t)
	_, listing, _ := strings.Cut(u.project("docs/providers.md"), "```json\n")
	listing, _, _ = strings.Cut(listing, "```")
	u.Write(t, "output", listing)
	u.script("kcm-provider-lab", "cat ~/output")
	u.kcm(3, "sync", "lab").says("it is starting", "the login has expired", "lab login paris")
	u.has("shop.berlin")
}
