//go:build unix

// Package input gives the built program awkward input: pipes, secrets in odd
// places, names that steer a terminal, and files that would fill the memory.
package input

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/internal/text"
)

func machine(t *testing.T) *testenv.Env {
	t.Helper()
	testenv.Kcm(t)
	testenv.Need(t, "bash")
	env := testenv.New(t)
	env.Write(t, env.Kubeconfig, kubeconfigtest.Single("home", "https://home.invalid", "t"))
	return env
}

func TestAPipeIsReadOnce(t *testing.T) {
	env := machine(t)
	env.Write(t, "piped.yaml", kubeconfigtest.Single("piped", "https://piped.invalid", "t"))
	for _, line := range []string{
		"kcm ls --kubeconfig <(cat piped.yaml)",
		"KUBECONFIG=/dev/stdin kcm current < <(cat piped.yaml)",
		"kcm export 'p*' --kubeconfig <(cat piped.yaml)",
		"kcm exec piped --kubeconfig <(cat piped.yaml) -- kcm current",
		"kcm rename piped other --dry-run --kubeconfig <(cat piped.yaml)",
		"mkfifo fifo; cat piped.yaml > fifo & kcm import fifo fifo",
	} {
		if r := env.Run("bash", "-c", line); r.Code != 0 || !strings.Contains(r.Stdout, "piped") {
			t.Errorf("%s: %v", line, r)
		}
	}
	r := env.Run("bash", "-c", "kcm rm piped --kubeconfig <(cat piped.yaml)")
	if r.Code != 1 || !strings.Contains(r.Stderr, "not a regular file") {
		t.Errorf("a change to a pipe: %v", r)
	}
}

func TestSecretsInOddPlacesAreShownNowhere(t *testing.T) {
	env := machine(t)
	env.Write(t, "in.yaml", `
clusters:
- {name: c, cluster: {server: "https://me:fake-1@c.invalid/?access_token=fake-2"}}
contexts:
- {name: script, context: {cluster: c, user: script}}
- {name: pasted, context: {cluster: c, user: pasted}}
users:
- name: script
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: sh
      args: [-c, "login --password 'fake-3 fake-4' -H 'Authorization: Basic fake-5'"]
- name: pasted
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: TOKEN=fake-6 login --secret a/fake-7
`)
	for _, line := range []string{
		"import in.yaml --dry-run", "import in.yaml", "ls -o wide", "ls -o json", "export * --no-secrets",
		"rm * --dry-run", "history --revision 2", "undo --dry-run", "doctor", "doctor -o json", "ns --kubeconfig in.yaml",
	} {
		r := env.Run("kcm", strings.Fields(line)...)
		if r.Code > 1 || r.Stdout+r.Stderr == "" || strings.Contains(r.Stdout+r.Stderr, kubeconfigtest.Secret) {
			t.Errorf("%s: %v", line, r)
		}
	}
	var cached string
	err := filepath.WalkDir(env.Getenv("XDG_CACHE_HOME"), func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			cached += env.Read(t, path)
		}
		return err
	})
	if err != nil || !strings.Contains(cached, "c.invalid") || strings.Contains(cached, kubeconfigtest.Secret) {
		t.Errorf("the caches hold %q: %v", cached, err)
	}
}

func TestNamesStayTextInEveryOutputForm(t *testing.T) {
	const name = "a\x1b]0;title\a\u009b2J\u202e\x7f\r\u2028z"
	env := machine(t)
	quoted, _ := json.Marshal(name) // a string always encodes
	file := strings.ReplaceAll(`{"current-context": N, "clusters": [{"name": N, "cluster": {"server": N}}],
		"users": [{"name": N, "user": {"exec": {"command": N, "apiVersion": "client.authentication.k8s.io/v1beta1"}}}],
		"contexts": [{"name": N, "context": {"cluster": N, "user": N, "namespace": N}}]}`, "N", text.SafeJSON(string(quoted)))
	env.Write(t, "in.json", file)
	env.Write(t, env.Kubeconfig, "")
	for _, line := range []string{
		"import in.json --dry-run", "import in.json --dry-run -o json", "import in.json --cause N", "use N", "use az",
		"", "ls", "ls -o wide", "ls -o name", "ls -o json", "ls -o yaml", "current", "current -n", "current -o json", "prompt", "ns",
		"export * --no-secrets", "export *", "exec * -- echo", "doctor", "doctor -o json", "sync file in.json --dry-run",
		"history", "history -o json", "history --revision 2", "rename N b --dry-run", "rm * --dry-run", "rm *", "undo",
	} {
		args := strings.Fields(line)
		for i := range args {
			if args[i] == "N" {
				args[i] = name
			}
		}
		r := env.Run("kcm", args...)
		all := strings.ReplaceAll(r.Stdout+r.Stderr, "\n", "")
		mayFail := slices.Contains([]string{"use az", "ns", "exec * -- echo", "sync file in.json --dry-run"}, line)
		if text.Safe(all) != all || strings.Contains(r.Stderr, "error") && !mayFail {
			t.Errorf("%s: %q", line, r.String())
		}
	}
	exported := kubeconfigtest.Load(t, []byte(env.Must(t, "kcm", "export", "*").Stdout))
	if exported.Contexts[name] == nil {
		t.Errorf("the export changed the name: %q", exported.CurrentContext)
	}
}

func TestInputThatWouldFillTheMemoryIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux's ulimit -v")
	}
	testenv.Long(t, "writes large files")
	env := machine(t)
	list := "[" + strings.Repeat("a,", 4_000_001) + "]"
	env.Write(t, "shorter.yaml", "contexts: []\nx: ["+strings.Repeat("{a: b},", 3_000_000)+"]")
	check.Must(t, os.Truncate(env.Write(t, "huge", ""), 500<<20))
	objects := "[" + strings.Repeat("{},", 15_000_000) + "{}]"
	env.Write(t, "list.yaml", "contexts: []\nx: "+list)
	env.Write(t, "repeats.yaml", "x: &x "+strings.Repeat("<", 1<<20)+"\ny: ["+strings.Repeat("*x,", 60)+"]")
	env.Write(t, "settings.yaml", "protected: {names: "+list+"}")
	env.Write(t, "state.json", `{"version": 4, "resources": `+objects+"}")
	env.Write(t, "listing.json", `{"apiVersion": "kcm/v1", "kind": "Listing", "scopes": `+objects+"}")
	if err := os.WriteFile(filepath.Join(env.Bin, "kcm-provider-cat"), []byte("#!/bin/sh\ncat \"$1\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for cause, lines := range map[string][]string{
		"4 million lines and commas": {
			"kcm ls --kubeconfig list.yaml", "kcm doctor --kubeconfig list.yaml", "kcm rm x --kubeconfig list.yaml",
			"kcm import list.yaml", "kcm sync file list.yaml", "KCM_CONFIG=settings.yaml kcm ls",
			"kcm sync cat -- list.yaml", "kcm sync cat -- listing.json",
		},
		"aliases":                   {"kcm import repeats.yaml"},
		"10 million array elements": {"kcm sync terraform --state state.json"},
		"huge is larger than 64 MiB": {
			"kcm ls --kubeconfig huge", "KCM_CONFIG=huge kcm ls", "AWS_CONFIG_FILE=huge kcm sync eks --profile p",
			"AWS_SHARED_CREDENTIALS_FILE=huge kcm sync eks --profile p",
		},
		"not enough memory": {
			"kcm ls --kubeconfig shorter.yaml",
			"kcm sync terraform --state huge", "head -c 500000000 /dev/zero | kcm sync terraform --state -",
		},
	} {
		for _, line := range lines {
			if r := env.Run("bash", "-c", capped+line); r.Code != 1 || !strings.Contains(r.Stdout+r.Stderr, cause) {
				t.Errorf("%s: %.600s", line, r)
			}
		}
	}
}

// capped leaves a Go program less than half of this for its heap.
const capped = "ulimit -v 2097152; "

func TestALargeKubeconfigWorksUnderAMemoryCap(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux's ulimit -v")
	}
	testenv.Long(t, "writes large files")
	env := machine(t)
	// Each entry is as long as a synced one.
	more := "    extensions:\n    - name: mark\n      extension:\n"
	for i := range 8 {
		more += fmt.Sprintf("        field%d: value\n", i)
	}
	var file strings.Builder
	for list, fields := range map[string]string{
		"cluster": "    server: https://c@.invalid\n    certificate-authority-data: " + strings.Repeat("A", 1500) + "\n",
		"context": "    cluster: c@\n    user: c@\n",
		"user":    "    token: t@\n",
	} {
		file.WriteString(list + "s:\n")
		for i := range 14_000 {
			file.WriteString(strings.ReplaceAll("- name: c@\n  "+list+":\n"+fields+more, "@", fmt.Sprint(i)))
		}
	}
	env.Write(t, env.Kubeconfig, file.String())
	for _, line := range []string{"kcm ls", "kcm rename c7 first", "kcm undo"} {
		if r := env.Run("bash", "-c", capped+line); r.Code != 0 {
			t.Errorf("%s: %.600s", line, r.Stderr)
		}
	}
}
