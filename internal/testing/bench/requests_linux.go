package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// requests times what one program sends through a running gate, and the journal that it leaves.
func (b *bench) requests() {
	if !hasPrograms("requests", "etcd", "kube-apiserver", "kubectl", "helm") {
		return
	}
	b.within(func(env *testenv.Env) {
		host := &testcluster.Host{Folder: filepath.Dir(env.Home), Abort: must}
		defer host.Close()
		cluster := testcluster.Start(host, env, testcluster.Options{})
		cluster.AddConfigMap(host, "default", "small", map[string]string{"a": "b"})
		must(os.WriteFile(env.Kubeconfig, kubeconfig(149), 0o600))
		output(env.Command("kcm", "import", cluster.AdminKubeconfig))
		output(env.Command("kcm", "protect", "admin", "--access", "read-only"))
		output(env.Command("kcm", "unlock", "admin", "--global", "--yes", "--for", "1h"))
		defer stopGate(env)

		heading("Requests through the gate, which records each write", "Work", "Direct", "Through the gate", "Ratio")
		b.smallRequests(env, cluster)
		b.helmInstall(env)
		b.longJournal(env)
	})
}

func (b *bench) smallRequests(env *testenv.Env, cluster *testcluster.Cluster) {
	path := strings.TrimSpace(output(env.Command("kcm", "env", "admin", "--yes", "-o", "path")))
	gated, err := clientcmd.BuildConfigFromFlags("", path)
	must(err)
	// The plugin would otherwise run in this process's own environment.
	plugin := env.Command(gated.ExecProvider.Command, gated.ExecProvider.Args...)
	for _, variable := range gated.ExecProvider.Env {
		plugin.Env = append(plugin.Env, variable.Name+"="+variable.Value)
	}
	gated.BearerToken, gated.ExecProvider = change.Decode([]byte(output(plugin))).Text("status", "token"), nil

	count := 0
	sender := func(config *rest.Config, method string) func() time.Duration {
		client, err := rest.HTTPClientFor(config)
		must(err)
		return func() time.Duration {
			var body io.Reader
			if count++; method == http.MethodPatch {
				body = strings.NewReader(fmt.Sprintf(`{"data":{"a":"%d"}}`, count))
			}
			request, err := http.NewRequest(method, config.Host+"/api/v1/namespaces/default/configmaps/small", body)
			must(err)
			request.Header.Set("Content-Type", "application/merge-patch+json")
			start := time.Now()
			response, err := client.Do(request)
			must(err)
			_, err = io.Copy(io.Discard, response.Body)
			must(err)
			if must(response.Body.Close()); response.StatusCode != http.StatusOK {
				must(fmt.Errorf("%s %s: %s", method, request.URL, response.Status))
			}
			return time.Since(start)
		}
	}
	for _, work := range []struct{ name, method string }{{"1,000 small reads on one connection", http.MethodGet}, {"1,000 small patches", http.MethodPatch}} {
		senders := []func() time.Duration{sender(cluster.Config(cluster.AdminToken), work.method), sender(gated, work.method)}
		// They take turns in tens, so that they share the machine's moods.
		var totals [2]time.Duration
		for i := range 2020 {
			if took := senders[i/10%2](); i >= 20 {
				totals[i/10%2] += took
			}
		}
		line(work.name, span(totals[0]), span(totals[1]), ratio(totals[1], totals[0]))
	}
}

func (b *bench) helmInstall(env *testenv.Env) {
	chart := filepath.Join(env.Home, "chart")
	must(os.MkdirAll(filepath.Join(chart, "templates"), 0o700))
	must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: chart, version: 1.0.0}"), 0o600))
	must(os.WriteFile(filepath.Join(chart, "templates", "maps.yaml"), []byte(`{{ range until 100 }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ $.Release.Name }}-{{ . }}"}, data: {a: b}}
{{ end }}`), 0o600))
	pinned := inPin(env, "admin --yes")(0).Env
	times := b.race(
		func(round int) *exec.Cmd {
			return env.Command("helm", "--kube-context", "admin", "install", fmt.Sprint("direct-", round), chart)
		},
		func(round int) *exec.Cmd {
			cmd := env.Command("helm", "install", fmt.Sprint("gated-", round), chart)
			cmd.Env = pinned
			return cmd
		},
	)
	line("`helm install` of 100 objects", span(times[0]), span(times[1]), ratio(times[1], times[0]))
}

func (b *bench) longJournal(env *testenv.Env) {
	output(env.Command("kcm", "log", "--purge"))
	must(os.Setenv("XDG_STATE_HOME", env.Getenv("XDG_STATE_HOME")))
	for i := range 10_000 {
		entry := journal.NewWriter(journal.Command{Context: "admin", Program: "kubectl", Terminal: "pts/1"}, []string{"kubectl", "scale", "deployment", "web"})
		request := journal.Request{Verb: "patch", Ref: change.Ref{Namespace: "shop", Resource: "deployments", Name: fmt.Sprint("web-", i)}, Verdict: journal.Approved}
		must(entry.Begin(&request, ""))
		request.Code = http.StatusOK
		must(entry.End(request))
	}
	log := func(args ...string) trial {
		return func(int) *exec.Cmd { return env.Command("kcm", append([]string{"log"}, args...)...) }
	}
	times := b.race(log(), log("-o", "json"))
	heading("`kcm log` with 10,000 commands", "All as a table", "All as JSON")
	line(span(times[0]), span(times[1]))
}
