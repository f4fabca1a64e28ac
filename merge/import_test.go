package merge_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// k3s returns a file as k3s writes it: the same names and address on every machine.
func k3s(t *testing.T, ca, subject string) string {
	config := kubeconfigtest.Load(t, []byte(kubeconfigtest.Single("default", "https://127.0.0.1:6443", `""`)))
	config.Clusters["default"].CertificateAuthorityData = []byte(ca)
	user := config.AuthInfos["default"]
	user.ClientCertificateData, user.ClientKeyData = kubeconfigtest.Certificate(t, subject, time.Now(), time.Now().Add(time.Hour))
	return kubeconfigtest.Write(t, config)
}

func TestFilesWithTheSameNamesBecomeDistinctContexts(t *testing.T) {
	files := map[string]string{"dev": k3s(t, "dev", "admin"), "prod": k3s(t, "prod", "admin"), "test": k3s(t, "test", "admin")}
	contexts := map[string]string{"dev": "default", "prod": "default-prod", "test": "default-test"}
	w := newWorld(t, "")
	for _, action := range []string{"added ", "unchanged "} {
		for _, name := range keys(files) {
			wantChanges(t, w.importText("/in/k3s-"+name+".yaml", files[name], merge.ImportOptions{}), action+contexts[name])
		}
	}
	files["prod"] = k3s(t, "prod", "admin")
	wantChanges(t, w.importText("-", files["prod"], merge.ImportOptions{}), "updated default-prod")
	for name, context := range contexts {
		cluster, user := w.route(context)
		if want := kubeconfigtest.Load(t, []byte(files[name])).AuthInfos["default"]; string(cluster.CertificateAuthorityData) != name || !slices.Equal(user.ClientKeyData, want.ClientKeyData) {
			t.Errorf("%s has the wrong authority or key", context)
		}
	}
}

func TestNamesAreRepeatableWithoutAFileName(t *testing.T) {
	var names []string
	for _, path := range []string{"/dev/fd/63", "/dev/fd/11", "/in/kubeconfig.yaml"} {
		names = append(names, newWorld(t, k3s(t, "one", "admin")).importText(path, k3s(t, "two", "admin"), merge.ImportOptions{})[0].Context)
	}
	if len(slices.Compact(names)) != 1 || names[0] == "default" {
		t.Errorf("got %q", names)
	}
	w := newWorld(t, single("a"))
	wantChanges(t, w.importText("-", kubeconfigtest.Single("a", server("b"), "fake-b"), merge.ImportOptions{}), "added a-b.invalid")
}

func TestAnotherPersonOnTheSameClusterReplacesNobody(t *testing.T) {
	w := newWorld(t, k3s(t, "ca", "admin"))
	_, admin := w.route("default")
	wantChanges(t, w.importText("/in/viewer.yaml", k3s(t, "ca", "viewer"), merge.ImportOptions{}), "added default-viewer")
	if _, now := w.route("default"); !slices.Equal(now.ClientKeyData, admin.ClientKeyData) {
		t.Error("the first user's key was replaced")
	}
}

func TestRotationSparesOtherClustersOfASharedUser(t *testing.T) {
	w := newWorld(t, single("a"))
	w.edit(func(c *api.Config) {
		c.Clusters["b"], c.Contexts["b"] = &api.Cluster{Server: server("b")}, &api.Context{Cluster: "b", AuthInfo: "a"}
	})
	wantChanges(t, w.importText("-", kubeconfigtest.Single("a", server("a"), "fake-new"), merge.ImportOptions{}), "updated a")
	w.wantRoute("a", server("a"), "fake-new")
	w.wantRoute("b", server("b"), "fake-a")
}

func TestImportTakesEveryForm(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(single("a")))
	for name, c := range map[string]struct{ text, want string }{
		"base64":          {encoded + "\n", "added a"},
		"wrapped base64":  {encoded[:76] + "\r\n" + encoded[76:], "added a"},
		"quoted base64":   {`"` + encoded + `"`, "added a"},
		"base64 for URLs": {base64.RawURLEncoding.EncodeToString([]byte(single("a") + "# ???>>>\n")), "added a"},
		"joined by cat":   {single("a") + single("b"), "added a, added b"},
		"two documents":   {"---\n" + single("a") + "---\n" + single("b") + "---\n", "added a, added b"},
		"joined JSON":     {string(kubeconfigtest.Read(t, "json.json")) + `{"clusters":[{"name":"c","cluster":{"server":"https://c.invalid"}}],"contexts":[{"name":"c","context":{"cluster":"c"}}]}`, "added alpha, added beta, added c"},
		"only a user":     {"users:\n- name: u\n  user: {token: fake-u}\n", "added"},
		"no cluster":      {"contexts:\n- name: c\n  context: {cluster: x, user: x}\n", "refused c"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, single("x"))
			wantChanges(t, w.importText("-", c.text, merge.ImportOptions{}), c.want)
			if w.wantRoute("x", server("x"), "fake-x"); w.config().CurrentContext != "x" {
				t.Error("the current context moved")
			}
		})
	}
}

func TestBadImportsNameCauseAndRemedy(t *testing.T) {
	for cause, c := range map[string]struct {
		text string
		merge.ImportOptions
	}{
		"holds no context":              {text: "# nothing\n"},
		"not a kubeconfig":              {text: "apiVersion: v1\nkind: Secret\nstringData: {token: fake-a}\n"},
		"line 3: not valid YAML: a tab": {text: "Try:\n```yaml\n\tkind: Config\n```\n"},
		"a Markdown fence":              {text: "```yaml\n" + single("a")},
		"holds a no-break space":        {text: strings.ReplaceAll(single("a"), "  ", "\u00a0\u00a0")},
		"token holds a smart quote":     {text: "users: [{name: a, user: {token: \u201cfake-a\u201d}}]"},
		"must hold keys":                {text: "fake-token\n"},
		"line 4: not valid YAML":        {text: "kind: Config\nusers: []\n---\nusers: [\n"},
		"--name needs one context":      {canonical(t), merge.ImportOptions{Name: "n"}},
		`"x" already exists`:            {single("a"), merge.ImportOptions{Name: "x"}},
		"is not valid UTF-8":            {single("a"), merge.ImportOptions{Name: "\xff"}},
		"cannot embed":                  {string(kubeconfigtest.Read(t, "relative-certs.yaml")), merge.ImportOptions{Flatten: true}},
	} {
		_, err := newWorld(t, single("x")).try(func(p *merge.Plan) error {
			return p.Import(merge.File{Path: "/in/file", Data: []byte(c.text)}, c.ImportOptions)
		})
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), kubeconfigtest.Secret) || hint.Of(err) == "" {
			t.Errorf("got %v with the remedy %q, want %s", err, hint.Of(err), cause)
		}
	}
}

func TestImportUnderAName(t *testing.T) {
	w := newWorld(t, single("a"))
	incoming := kubeconfigtest.Single("a", server("b"), "fake-b")
	wantChanges(t, w.importText("-", incoming, merge.ImportOptions{Name: "b"}), "added b")
	wantChanges(t, w.importText("-", incoming, merge.ImportOptions{Name: "b"}), "unchanged b")
	w.wantRoute("a", server("a"), "fake-a")
	w.wantRoute("b", server("b"), "fake-b")
}

// withFiles returns the path of a sample that names certificates beside it.
func withFiles(t *testing.T) (path, text string) {
	samples := kubeconfigtest.Samples(t)
	s := samples[slices.IndexFunc(samples, func(s kubeconfigtest.Sample) bool { return s.Name == "relative-certs.yaml" })]
	return s.Path, string(s.Data)
}

func TestImportedPathsStillResolve(t *testing.T) {
	path, text := withFiles(t)
	w := newWorld(t, "")
	w.importText(path, text, merge.ImportOptions{})
	cluster, user := w.route("beta")
	key, err := os.ReadFile(user.ClientKey)
	if err != nil || cluster.CertificateAuthority != filepath.Join(filepath.Dir(path), "certs", "ca.crt") {
		t.Fatalf("%v\n%s", err, w.text())
	}

	w.importText(path, text, merge.ImportOptions{Flatten: true})
	w.wantContexts("alpha", "beta")
	if cluster, user = w.route("beta"); cluster.CertificateAuthority+user.ClientKey != "" || len(cluster.CertificateAuthorityData) == 0 || !slices.Equal(user.ClientKeyData, key) {
		t.Errorf("the files were not embedded:\n%s", w.text())
	}
}

func TestImportShowsCommandsAndStripsMarks(t *testing.T) {
	c := found("a")
	c.User.Exec.Args = []string{"--client-secret", "fake-1", "two words"}
	c.User.Exec.Env = append(c.User.Exec.Env, api.ExecEnvVar{Name: "API_KEY", Value: "fake-2"})
	synced := newWorld(t, "")
	synced.sync(listed(c))

	w := newWorld(t, "")
	if got, want := w.importText("-", synced.text(), merge.ImportOptions{})[0].Exec, "AWS_PROFILE=dev API_KEY=REDACTED helper --client-secret REDACTED 'two words'"; got != want {
		t.Errorf("shown as %s, want %s", got, want)
	}
	wantChanges(t, w.sync(pruning()), "")
	w.wantContexts("a")
}

func export(t kubeconfigtest.T, files []merge.File, secrets bool, names ...string) string {
	t.Helper()
	config, err := merge.NewPlan(files).Config()
	if err == nil {
		config, err = merge.Export(config, names, secrets)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return kubeconfigtest.Write(t, config)
}

func TestExportNeedsNoOtherFile(t *testing.T) {
	path, text := withFiles(t)
	w := newWorld(t, export(t, []merge.File{{Path: path, Data: []byte(text)}}, true, "beta"))
	w.wantContexts("beta")
	if cluster, user := w.route("beta"); strings.Contains(w.text(), "certs") || strings.Contains(w.text(), "alpha") ||
		len(cluster.CertificateAuthorityData) == 0 || len(user.ClientKeyData) == 0 || w.config().CurrentContext != "beta" {
		t.Errorf("got\n%s", w.text())
	}
}

func TestExportWithoutSecrets(t *testing.T) {
	c := found("a")
	c.Cluster.ProxyURL, c.User.Exec.Command = "http://me:fake-1@proxy.invalid", "/opt/bin/kcm"
	w := newWorld(t, k3s(t, "ca", "admin"))
	w.sync(listed(c))
	shared := export(t, w.files, false, "a", "default")
	for _, gone := range []string{kubeconfigtest.Secret, "client-key", "extensions", "/opt"} {
		if strings.Contains(shared, gone) {
			t.Errorf("%s is in\n%s", gone, shared)
		}
	}
	wantChanges(t, w.importText("-", shared, merge.ImportOptions{}), "unchanged a, unchanged default")
	w.wantNoWrite()
}

func TestExportRefusesWhatWouldNotWork(t *testing.T) {
	config := kubeconfigtest.Load(t, []byte(single("a")))
	clear(config.AuthInfos)
	for name, cause := range map[string]string{"a": `names user "a"`, "b": "no context matches"} {
		if _, err := merge.Export(config, []string{name}, true); err == nil || !strings.Contains(err.Error(), cause) || hint.Of(err) == "" {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestImportReadsThroughMarkdownFences(t *testing.T) {
	a, packed := single("a"), base64.StdEncoding.EncodeToString([]byte(single("a")))
	for text, want := range map[string]string{
		"```\n" + a + "```": "added a",
		"Use this:\r\n\r\n```yaml\r\n" + a + "```\r\nBye": "added a",
		"```" + strings.TrimSpace(a) + "```":              "added a",
		"~~~ yml\n" + a + "~~~\n":                         "added a",
		"```\n" + packed + "\n```\n":                      "added a",
		"# ```\n" + a + "# ```\n":                         "added a",
		"```yaml\n" + a + "```\nrun\n```sh\nkubectl get pods\n```\n```\n" + single("b") + "```\n": "added a, added b",
	} {
		p, err := newWorld(t, single("x")).try(func(p *merge.Plan) error {
			return p.Import(merge.File{Path: "/in/file", Data: []byte(text)}, merge.ImportOptions{})
		})
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		wantChanges(t, p, want)
	}
}

func TestImportReadsJSONWithEscapedEmoji(t *testing.T) {
	const file = `{"clusters": [{"name": "c", "cluster": {"server": "https:\/\/c.invalid"}}],
		"contexts": [{"name": "lab\ud83d\ude80", "context": {"cluster": "c"}}]}`
	wantChanges(t, newWorld(t, single("x")).importText("/in/file", file, merge.ImportOptions{}), "added lab\U0001F680")
}

func TestAnotherSpellingIsTheSameEntryButAnotherSchemeIsNot(t *testing.T) {
	for address, want := range map[string]merge.Action{
		"https://LAB.invalid.:8443/": merge.Unchanged, "http://lab.invalid:8443": merge.Added, "https://me:pw@lab.invalid:8443": merge.Added,
	} {
		w := newWorld(t, kubeconfigtest.Single("a", "https://lab.invalid:8443", "fake-a"))
		if got := w.importText("-", kubeconfigtest.Single("a", address, "fake-a"), merge.ImportOptions{}); got[0].Action != want {
			t.Errorf("%s: got %+v", address, got)
		}
	}
}
