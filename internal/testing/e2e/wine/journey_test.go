//go:build linux

// Package wine drives kcm.exe under Wine, against a real API server on Linux.
package wine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

func asWindows(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

func TestAJourneyOnWindows(t *testing.T) {
	programs := os.Getenv("KCM_TEST_WINDOWS_PROGRAMS")
	if programs == "" {
		t.Skip(".ci/systems sets up Wine and runs this test")
	}
	env := testenv.New(t)
	cluster := testcluster.Start(t, env, testcluster.Options{})
	cluster.AddConfigMap(t, "default", "greeting", map[string]string{"value": "hello"})
	state := env.Getenv("XDG_STATE_HOME")
	for _, name := range []string{"KUBECONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		env.Set(name, asWindows(env.Getenv(name)))
	}
	// By the last two, Wine finds its running server.
	for _, name := range []string{"WINEPREFIX", "WINEDEBUG", "WINEDLLOVERRIDES", "TMPDIR", "XDG_RUNTIME_DIR"} {
		if env.Unset(name); os.Getenv(name) != "" {
			env.Set(name, os.Getenv(name))
		}
	}
	t.Cleanup(func() {
		records, _ := filepath.Glob(filepath.Join(state, "kcm", "gate", "[0-9]*.json"))
		for _, record := range records {
			check.Must(t, os.Remove(record)) // that tells the gate to leave
		}
	})
	says := func(want string, words ...string) {
		t.Helper()
		// Wine hands the gate its Linux standard error, so a pipe there would never close.
		output, err := os.CreateTemp(env.Bin, "output")
		check.Must(t, err)
		defer output.Close()
		cmd := env.Command("wine", words...)
		cmd.Stdout, cmd.Stderr = output, output
		err = cmd.Run()
		if said := env.Read(t, output.Name()); err != nil || !strings.Contains(said, want) {
			t.Fatalf("%v ended with %v, and should say %q:\n%s", words, err, want, said)
		}
	}
	const configMaps = "/api/v1/namespaces/default/configmaps"
	client := asWindows(filepath.Join(programs, "client.exe"))
	create := func(name string) string { return `{"metadata":{"name":"` + name + `"}}` }
	install := []string{"cmd", "/c", "copy", "/y", asWindows(filepath.Join(programs, "kcm.exe")), "kcm.exe"}

	says("", install...)
	says("1 added", "kcm.exe", "sync", "eks", "--region", cluster.EKS.Region, "--alias", "prod")
	env.Write(t, "dev.yaml", kubeconfigtest.Single("dev", "https://dev.invalid", "a"))
	env.Write(t, "LAB.YAML", kubeconfigtest.Single("lab", "https://lab.invalid", "b"))
	says("2 added", "kcm.exe", "import", "*.yaml")
	says("", "kcm.exe", "use", "prod")
	says("201 Created", client, "POST", configMaps, create("before"))
	says("", "kcm.exe", "use", "dev")
	says("hello", "kcm.exe", "exec", "prod", "--", client, "GET", configMaps+"/greeting")
	says("$env:KUBECONFIG = 'Z:", "kcm.exe", "env", "lab")
	env.Write(t, "job.bat", "@echo off\r\nkcm env lab >pin.bat\r\ncall pin.bat\r\nkcm current\r\n")
	says("lab", "cmd", "/c", "job.bat")
	says("dev", "kcm.exe", "current")

	says("", "kcm.exe", "protect", "prod", "--access", "read-only")
	says("hello", "kcm.exe", "exec", "prod", "--", client, "GET", configMaps+"/greeting")
	says("read-only", "kcm.exe", "exec", "prod", "--", client, "POST", configMaps, create("after"))
	says("", "cmd", "/c", "del", "kcm.exe") // an upgrade, while the gate runs
	if _, err := os.Stat(filepath.Join(env.Home, "kcm.exe")); err == nil {
		t.Error("kcm.exe cannot be deleted while the gate runs")
	}
	says("", install...)
	says("404 Not Found", "kcm.exe", "exec", "prod", "--", client, "GET", configMaps+"/after")

	if left, err := os.ReadDir(filepath.Dir(env.Kubeconfig)); err != nil || len(left) != 1 {
		t.Errorf("beside the kubeconfig are %v, %v", left, err)
	}
}
