package aws

import (
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func TestMarksSurviveOtherToolsRewrites(t *testing.T) {
	const save = "import sys; from kubernetes.config.kube_config import KubeConfigMerger as M; M(sys.argv[1]).save_config(sys.argv[1])"
	for tool, rewrite := range map[string]func(machine){
		"kubectl": func(m machine) {
			testenv.Need(m.t, "kubectl")
			m.run("kubectl config set-context other", 0)
		},
		"aws": func(m machine) {
			testenv.Need(m.t, "aws")
			m.Set("NO_PROXY", "127.0.0.1") // unlike Go, Python sends loopback requests to the proxy too
			m.run("aws eks update-kubeconfig --region us-east-1 --name other", 0)
		},
		"python": func(m machine) {
			// The Python client is installed beside helm.
			python := testenv.Need(m.t, filepath.Join(filepath.Dir(testenv.Need(m.t, "helm")), "python"))
			m.Must(m.t, python, "-c", save, m.Kubeconfig)
		},
	} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t)
			tags := map[string]string{"on": "yes", "012": "1.30", "note": strings.Repeat(`é: "a" #b; c,d=%  `, 8)}
			m.AWS.AddCluster(standin.Cluster{Name: "api", Tags: tags})
			m.AWS.AddCluster(standin.Cluster{Name: "other"})
			const sync = "kcm sync eks --region us-east-1 --name api"
			m.run(sync, 0)
			written := m.Read(t, m.Kubeconfig)
			rewrite(m)
			rewritten := m.Read(t, m.Kubeconfig)
			if m.run(sync, 0, "unchanged"); rewritten == written || m.Read(t, m.Kubeconfig) != rewritten {
				t.Fatalf("want a rewrite and then no write, got\n%s\nand\n%s", rewritten, m.Read(t, m.Kubeconfig))
			}
			m.AWS.AddCluster(standin.Cluster{Name: "api", Tags: tags, Endpoint: "https://recreated.invalid"})
			if m.run(sync, 0); m.config().Clusters["api"+suffix].Server != "https://recreated.invalid" {
				t.Errorf("the cluster is no longer kcm's:\n%s", m.Read(t, m.Kubeconfig))
			}
		})
	}
}
