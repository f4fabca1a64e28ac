package fleet

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// addUnreachable adds contexts whose servers are loopback ports that have just been closed.
func addUnreachable(t *testing.T, config *api.Config, count int) {
	t.Helper()
	for i := range count {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close() // only at the end, so that the ports differ
		name := fmt.Sprintf("lab-%02d", i+1)
		config.Clusters[name] = &api.Cluster{Server: "https://" + l.Addr().String()}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: config.Contexts["dev"].AuthInfo}
	}
}

func TestTablesAndFailuresOfRealClients(t *testing.T) {
	testenv.Kcm(t)
	testenv.Need(t, "kubectl")
	testenv.Need(t, "helm")
	env := testenv.New(t)
	cluster := testcluster.Start(t, env, testcluster.Options{})
	config, err := clientcmd.LoadFromFile(cluster.AdminKubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	admin := config.Contexts[config.CurrentContext]
	config.Contexts, config.CurrentContext = map[string]*api.Context{}, "dev"
	for _, name := range []string{"dev", "idle", "staging"} {
		cluster.AddNamespace(t, name)
		config.Contexts[name] = &api.Context{Cluster: admin.Cluster, AuthInfo: admin.AuthInfo, Namespace: name}
	}
	addUnreachable(t, config, 30)
	if err := clientcmd.WriteToFile(*config, env.Kubeconfig); err != nil {
		t.Fatal(err)
	}
	env.Write(t, "chart/Chart.yaml", "apiVersion: v2\nname: probe\nversion: 1.0.0\n")
	env.Write(t, "chart/templates/all.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}", labels: {{ toJson .Values.labels }}}}
---
{apiVersion: v1, kind: Service, metadata: {name: "{{ .Release.Name }}"}, spec: {type: ExternalName, externalName: x.invalid}}
`)
	env.Must(t, "helm", "install", "web", "./chart", "--set", "labels.team=red")
	env.Must(t, "helm", "install", "a-longer-name", "./chart", "--kube-context", "staging", "--set", "labels.tier=db")

	for command, want := range map[string]string{
		"kubectl get configmaps -L team,tier": `CONTEXT   NAME            DATA   AGE +TEAM   TIER
dev       web             0      \w+ +red
staging   a-longer-name   0      \w+ {10,}db
idle \| No resources found in idle namespace.
`,
		"kubectl get configmaps,services": `CONTEXT +NAME +DATA +AGE
dev +configmap/web .*
staging +configmap/a-longer-name .*

CONTEXT +NAME +TYPE .*
dev +service/web .*
staging +service/a-longer-name .*
idle \| No resources.*
`,
		"helm list": `CONTEXT   NAME            NAMESPACE   REVISION   UPDATED +STATUS     CHART         APP VERSION
dev       web             dev         1          \S+ \S+ \S+ \S+ +deployed   probe-1.0.0
staging   a-longer-name   staging     1          \S+ \S+ \S+ \S+ +deployed   probe-1.0.0
`,
	} {
		r := env.Must(t, "kcm", append([]string{"exec", "{dev,idle,staging}", "--table", "--"}, strings.Fields(command)...)...)
		got := r.Stdout + regexp.MustCompile(`(?m)^kcm: .*\n`).ReplaceAllString(r.Stderr, "")
		if !regexp.MustCompile(`\A` + want + `\z`).MatchString(got) {
			t.Errorf("%s printed\n%s", command, got)
		}
	}

	tmux := testterm.NewTmux(t, env, 80, 40)
	for _, rest := range []string{"--table -- kubectl get configmaps", "-- kubectl get configmaps", "--group -- helm list"} {
		tmux.Type("clear; kcm exec '{dev,lab-*}' "+rest+"; echo ended $?", "Enter")
		screen, _, _ := strings.Cut(tmux.Await("ended 1"), "ended 1")
		t.Log("\n" + screen)
		if strings.Count(screen, "\n") > 12 || !strings.Contains(screen, "web") || strings.Count(screen, "refused") != 1 || !strings.Contains(screen, "all but dev") {
			t.Errorf("%s: the answer is buried", rest)
		}
		tmux.Type("clear", "Enter")
		tmux.AwaitScreen("$")
	}
}
