package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/merge/store"
)

func machine(t *testing.T) *testenv.Env {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("these tests use Unix permissions and programs")
	}
	env := testenv.New(t)
	env.Apply(t)
	return env
}

// sound returns a kubeconfig without faults, but for what edit does to it.
func sound(t *testing.T, edit func(*api.Config)) string {
	t.Helper()
	config := kubeconfigtest.Load(t, []byte(kubeconfigtest.Single("a", "https://a.invalid", "fake-a")))
	edit(config)
	return kubeconfigtest.Write(t, config)
}

// kinds checks that each finding has a remedy and no secret, and lists them.
func kinds(t *testing.T, r Report) string {
	t.Helper()
	var all []string
	for _, f := range r.Findings {
		if f.Remedy == "" || strings.Contains(f.Message+f.Remedy, "fake-a") {
			t.Errorf("%+v lacks a remedy or holds a secret", f)
		}
		all = append(all, fmt.Sprint(f.Severity, " ", f.Check))
	}
	return strings.Join(all, ", ")
}

func TestEachFaultIsFoundAndEachPromisedFixComes(t *testing.T) {
	const day = 24 * time.Hour
	user := func(u api.AuthInfo) string { return sound(t, func(c *api.Config) { c.AuthInfos["a"] = &u }) }
	plugin := func(command, version string) string {
		return user(api.AuthInfo{Exec: &api.ExecConfig{Command: command, APIVersion: "client.authentication.k8s.io/" + version}})
	}
	certified := func(left time.Duration) string {
		cert, key := kubeconfigtest.Certificate(t, "me", time.Now().Add(-365*day), time.Now().Add(left))
		return user(api.AuthInfo{ClientCertificateData: cert, ClientKeyData: key})
	}
	fine, other := sound(t, func(*api.Config) {}), kubeconfigtest.Single("b", "https://b.invalid", "fake-a2")
	for name, c := range map[string]struct{ file, found, left string }{
		"nothing":           {fine, "", ""},
		"a repeated name":   {strings.Replace(fine, "contexts:\n", "contexts:\n- {name: a, context: {cluster: a, namespace: x}}\n", 1), "error duplicate", ""},
		"a bare name":       {strings.Replace(fine, "contexts:\n", "contexts:\n- {name: on, context: {cluster: a}}\n", 1), "error unquoted", ""},
		"a second document": {fine + "---\n" + other, "warning ignored", ""},
		"files joined":      {fine + other, "warning ignored", ""},
		"broken YAML":       {"users: [{token: \"fake-a", "error unreadable", "error unreadable"},
		"no such current":   {sound(t, func(c *api.Config) { c.CurrentContext = "gone" }), "error dangling", ""},
		"no such cluster":   {sound(t, func(c *api.Config) { clear(c.Clusters) }), "error dangling", "error dangling"},
		"an unused user":    {sound(t, func(c *api.Config) { c.Contexts["a"].AuthInfo = "" }), "warning orphaned", "warning orphaned"},
		"no server":         {sound(t, func(c *api.Config) { c.Clusters["a"].Server = "" }), "error invalid", "error invalid"},
		"a missing file":    {user(api.AuthInfo{TokenFile: "gone"}), "error missing-file", "error missing-file"},
		"a missing command": {plugin("no-such-plugin --token fake-a", "v1beta1"), "error missing-exec", "error missing-exec"},
		"v1alpha1":          {plugin("sh", "v1alpha1"), "error retired", ""},
		"expired":           {certified(-day), "error certificate", "error certificate"},
		"expiring":          {certified(10 * day), "warning certificate", "warning certificate"},
		"far from expiry":   {certified(100 * day), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			env := machine(t)
			path := env.Write(t, env.Kubeconfig, c.file)
			report := Examine([]string{path}, "kcm")
			if got := kinds(t, report); got != c.found {
				t.Fatalf("found %q, want %q: %+v", got, c.found, report.Findings)
			}
			fixable := slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Fixable })
			r, err := Fix(t.Context(), store.New(path), FixOptions{Self: "kcm"})
			if got := kinds(t, r.Left); err != nil || got != c.left || fixable != (c.found != c.left) || fixable == (env.Read(t, path) == c.file) {
				t.Errorf("left %q (%v), want %q; a fix was promised: %t", got, err, c.left, fixable)
			}
		})
	}
}

func TestSamplesAreReadableAfterAFixAndKeepTheirContexts(t *testing.T) {
	env := machine(t)
	for _, s := range kubeconfigtest.Samples(t) {
		path := env.Write(t, s.Name, string(s.Data))
		if before := Examine([]string{path}, "kcm"); (before.Config != nil) != s.Readable {
			t.Errorf("%s: found %q", s.Name, kinds(t, before))
		}
		r, err := Fix(t.Context(), store.New(path), FixOptions{Self: "kcm"})
		if err != nil {
			t.Fatalf("%s: %v", s.Name, err)
		}
		after := kubeconfigtest.Load(t, []byte(env.Read(t, path)))
		for _, name := range s.Contexts {
			if name != "" && after.Contexts[name] == nil {
				t.Errorf("%s: %q is gone after %q", s.Name, name, r.Done)
			}
		}
	}
}

func TestShadowedEntriesAreFoundInTheLaterFile(t *testing.T) {
	env := machine(t)
	first := env.Write(t, "first", kubeconfigtest.Single("a", "https://dev.invalid", "fake-a"))
	second := env.Write(t, "second", kubeconfigtest.Single("a", "https://prod.invalid", "fake-a"))
	report := Examine([]string{first, second, filepath.Join(env.Home, "third")}, "kcm")
	if got := kinds(t, report); got != strings.Repeat("warning shadowed, ", 3)+"warning missing-file" {
		t.Fatalf("found %q", got)
	}
	if !slices.ContainsFunc(report.Findings, func(f Finding) bool {
		return f.File == second && strings.HasPrefix(f.Message, `cluster "a" is hidden by a different one`)
	}) {
		t.Errorf("found %+v", report.Findings)
	}
}

func TestALooseModeAndALeftoverLockAreFixed(t *testing.T) {
	env := machine(t)
	path := env.Write(t, env.Kubeconfig, sound(t, func(*api.Config) {}))
	lock, old := env.Write(t, path+".lock", ""), time.Now().Add(-time.Hour)
	if os.Chtimes(lock, old, old) != nil || os.Chmod(path, 0o664) != nil {
		t.Fatal("cannot set the files up")
	}
	for _, dryRun := range []bool{true, false} {
		if got := kinds(t, Examine([]string{path}, "kcm")); got != "error lock, warning permissions" {
			t.Fatalf("found %q", got)
		}
		if r, err := Fix(t.Context(), store.New(path), FixOptions{Options: store.Options{DryRun: dryRun}, Self: "kcm"}); err != nil || len(r.Done) != 2 || kinds(t, r.Left) != "" {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}

func TestAKubercPolicyThatBlocksKcm(t *testing.T) {
	env := machine(t)
	path := env.Write(t, env.Kubeconfig, sound(t, func(c *api.Config) {
		c.AuthInfos["a"] = &api.AuthInfo{Exec: &api.ExecConfig{Command: "sh", APIVersion: execV1beta1}}
	}))
	for policy, want := range map[string]string{
		"AllowAll": "",
		"DenyAll":  "error kuberc, warning kuberc",
		"Allowlist\ncredentialPluginAllowlist: [{command: sh}]":              "warning kuberc",
		"Allowlist\ncredentialPluginAllowlist: [{command: sh}, {name: kcm}]": "",
		// client-go refuses each of these policies as a whole.
		"allowlist": "warning kuberc",
		"AllowAll\ncredentialPluginAllowlist: [{command: sh}]":                      "warning kuberc",
		"Allowlist\ncredentialPluginAllowlist: [{command: sh}, {command: kcm}, {}]": "warning kuberc",
	} {
		env.Write(t, ".kube/kuberc", "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\ncredentialPluginPolicy: "+policy+"\n")
		if got := kinds(t, Examine([]string{path}, "kcm")); got != want {
			t.Errorf("%s: found %q, want %q", policy, got, want)
		}
	}
}
