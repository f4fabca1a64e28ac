package main

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// guard times kubectl through the gate and directly. The API server is on this machine,
// so the gate gains nothing from keeping its connection open, and its cost shows in full.
func (b *bench) guard() {
	if !hasPrograms("guard", "etcd", "kube-apiserver", "kubectl") {
		return
	}
	b.within(func(env *testenv.Env) {
		host := &testcluster.Host{Folder: filepath.Dir(env.Home), Abort: must}
		defer host.Close()
		cluster := testcluster.Start(host, env, testcluster.Options{})
		must(os.WriteFile(env.Kubeconfig, kubeconfig(148), 0o600))
		output(env.Command("kcm", "sync", "eks", "--region", cluster.EKS.Region, "--alias", "eks"))
		output(env.Command("kcm", "import", cluster.AdminKubeconfig))
		defer stopGate(env)

		b.throughGate(env)
		b.largeList(host, env, cluster)
		b.guardedToken(env)
	})
}

// inPin returns a trial of kubectl in the pin that "kcm env" makes of some arguments.
func inPin(env *testenv.Env, pin string, args ...string) trial {
	var variables map[string]string
	printed := output(env.Command("kcm", append([]string{"env", "-o", "json"}, strings.Fields(pin)...)...))
	must(json.Unmarshal([]byte(printed), &variables))
	return func(int) *exec.Cmd {
		cmd := env.Command("kubectl", args...)
		for name, value := range variables {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd
	}
}

func (b *bench) throughGate(env *testenv.Env) {
	heading("`kubectl get namespaces` through the gate",
		"Credential", "Contexts", "Direct", "Gate running", "Ratio", "First call", "More by")
	for _, c := range []struct{ credential, contexts, pin string }{
		{"`kcm token eks`", "1", "eks --isolate"}, {"`kcm token eks`", "150", "eks"},
		{"A static token", "1", "admin --isolate"}, {"A static token", "150", "admin"},
	} {
		direct, gated := inPin(env, c.pin, "get", "namespaces"), inPin(env, c.pin+" --read-only", "get", "namespaces")
		running := b.race(direct, gated)
		first := b.race(direct, func(round int) *exec.Cmd {
			stopGate(env)
			return gated(round)
		})
		line(c.credential, c.contexts, span(running[0]), span(running[1]), ratio(running[1], running[0]),
			span(first[1]), span(first[1]-first[0]))
	}
}

// largeList compares the gate with "kubectl proxy", which is built on the same library.
func (b *bench) largeList(host *testcluster.Host, env *testenv.Env, cluster *testcluster.Cluster) {
	const path = "/api/v1/namespaces/default/configmaps"
	random := make([]byte, 750_000)
	for i := range 100 {
		_, _ = rand.Read(random) // it cannot fail
		cluster.AddConfigMap(host, "default", fmt.Sprint("large-", i), map[string]string{"a": base64.StdEncoding.EncodeToString(random)})
	}
	stopGate(env)
	size := len(output(inPin(env, "admin --read-only", "get", "--raw", path, "--disable-compression")(0)))
	gate := peakOf(gateRecord(env).Process)

	proxy := env.Command("kubectl", "--kubeconfig", cluster.AdminKubeconfig, "proxy", "--port", "0")
	said, err := proxy.StdoutPipe()
	must(err)
	must(proxy.Start())
	defer func() { _, _ = proxy.Process.Kill(), proxy.Wait() }()
	started, err := bufio.NewReader(said).ReadString('\n')
	must(err)
	resp, err := http.Get("http://" + strings.TrimSpace(strings.TrimPrefix(started, "Starting to serve on ")) + path)
	must(err)
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	must(err)

	heading("Peak memory while a large list streams", "List", "The gate", "`kubectl proxy`")
	line(megabytes(float64(size)/1e6), megabytes(gate), megabytes(peakOf(proxy.Process.Pid)))
}

// guardedToken shows what rules cost a cluster that they do not match.
func (b *bench) guardedToken(env *testenv.Env) {
	rules := filepath.Join(env.Home, "rules.yaml")
	must(os.WriteFile(rules, []byte("protected: {names: [eks], access: read-only}"), 0o600))
	token := func(settings string) trial {
		return func(int) *exec.Cmd {
			cmd := env.Command("kcm", "token", "eks", "--cluster-name", "api", "--region", "eu-west-1")
			cmd.Env = append(cmd.Env, "KCM_CONFIG="+settings)
			return cmd
		}
	}
	times := b.race(token(""), token(rules))
	heading("A warm token for an unguarded cluster", "With no rules", "With a read-only rule and 150 contexts")
	line(span(times[0]), span(times[1]))
}

type gateState struct {
	path    string
	Process int
}

// gateRecord returns the record of the environment's gate, which is zero if there is none.
func gateRecord(env *testenv.Env) gateState {
	records, err := filepath.Glob(filepath.Join(env.Getenv("XDG_STATE_HOME"), "kcm", "gate", "[0-9]*.json"))
	must(err)
	var state gateState
	if len(records) > 0 {
		data, err := os.ReadFile(records[0])
		must(err)
		must(json.Unmarshal(data, &state))
		state.path = records[0]
	}
	return state
}

// stopGate tells the gate to leave, and waits until it has let go of its port.
func stopGate(env *testenv.Env) {
	record := gateRecord(env).path
	if record == "" {
		return
	}
	must(os.Remove(record))
	for process.Held(strings.TrimSuffix(record, ".json") + ".lock") {
		time.Sleep(5 * time.Millisecond)
	}
}

// peakOf returns the most memory that a running process has had, in megabytes.
func peakOf(pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(err)
	return kibibytes * 1024 / 1e6
}
