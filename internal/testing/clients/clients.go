// Package clients drives real Kubernetes clients, each finding its kubeconfig in
// the environment as it would for a user.
package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"kcm/internal/testing/testenv"
	"kcm/internal/text"
)

// Names are the clients that [Install] knows.
var Names = []string{"kubectl", "helm", "python", "node", "terraform"}

// Install puts a program called "with-CLIENT" on the environment's PATH. It works
// on ConfigMaps in the namespace "default":
//
//	with-CLIENT read NAME     prints the value of the key "value"
//	with-CLIENT create NAME   makes one
func Install(t testing.TB, env *testenv.Env, client string) {
	t.Helper()
	script := map[string]func(testing.TB, *testenv.Env) string{
		"kubectl": kubectl, "helm": helm, "python": python, "node": node, "terraform": terraform,
	}[client](t, env)
	// Not every client keeps loopback requests from the proxy, as Go does.
	const head = "#!/bin/sh\nset -eu\nexport NO_PROXY=127.0.0.1 no_proxy=127.0.0.1\n"
	path := env.Write(t, filepath.Join(env.Bin, "with-"+client), head+script+"\n")
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
}

// installed returns a path under the prefix that .ci/run has put a program in.
func installed(t testing.TB, beside, path string) string {
	t.Helper()
	full := filepath.Join(filepath.Dir(filepath.Dir(testenv.Need(t, beside))), path)
	if _, err := os.Stat(full); err != nil {
		testenv.Missing(t, full)
	}
	return text.Word(full)
}

func kubectl(t testing.TB, _ *testenv.Env) string {
	testenv.Need(t, "kubectl")
	return `case $1 in
read) kubectl -n default get configmap "$2" -o 'jsonpath={.data.value}' ;;
create) kubectl -n default create configmap "$2" ;;
esac`
}

func helm(t testing.TB, env *testenv.Env) string {
	testenv.Need(t, "helm")
	env.Write(t, "chart/Chart.yaml", "apiVersion: v2\nname: probe\nversion: 1.0.0\n")
	env.Write(t, "chart/templates/map.yaml", `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
{{- if .Values.read }}
data:
  found: {{ (lookup "v1" "ConfigMap" "default" .Values.read).data.value }}
{{- end }}
`)
	return `case $1 in
read)
	shown=$(helm -n default template probe "$HOME/chart" --dry-run=server --set "read=$2")
	printf '%s\n' "$shown" | sed -n 's/^  found: //p' ;;
create) helm -n default install "$2" "$HOME/chart" ;;
esac`
}

func python(t testing.TB, env *testenv.Env) string {
	env.Write(t, "client.py", `import sys
from kubernetes import client, config

config.load_kube_config()
verb, name = sys.argv[1:]
settings = client.Configuration.get_default_copy()
if settings.host.startswith("https://127.0.0.1:"):
    settings.proxy = None  # version 35 ignores NO_PROXY
core = client.CoreV1Api(client.ApiClient(settings))
if verb == "read":
    print(core.read_namespaced_config_map(name, "default").data["value"])
else:
    core.create_namespaced_config_map("default", {"metadata": {"name": name}})
`)
	return fmt.Sprintf(`exec %s "$HOME/client.py" "$@"`, installed(t, "helm", "bin/python"))
}

func node(t testing.TB, env *testenv.Env) string {
	testenv.Need(t, "node")
	env.Write(t, "client.mjs", `const [library, verb, name] = process.argv.slice(2);
const k8s = await import(library);
const config = new k8s.KubeConfig();
config.loadFromDefault();
const core = config.makeApiClient(k8s.CoreV1Api);
if (verb === "read") {
  console.log((await core.readNamespacedConfigMap({name, namespace: "default"})).data.value);
} else {
  await core.createNamespacedConfigMap({namespace: "default", body: {metadata: {name}}});
}
`)
	library := installed(t, "helm", "node/node_modules/@kubernetes/client-node/dist/index.js")
	return fmt.Sprintf(`exec node "$HOME/client.mjs" %s "$@"`, library)
}

// TerraformPlugins returns the folder for "tofu init -plugin-dir", as a word for a
// shell. It holds this provider of HashiCorp's.
func TerraformPlugins(t testing.TB, provider string) string {
	t.Helper()
	installed(t, "tofu", "plugins/registry.terraform.io/hashicorp/"+provider)
	return installed(t, "tofu", "plugins")
}

// terraform runs HashiCorp's kubernetes provider under OpenTofu.
func terraform(t testing.TB, env *testenv.Env) string {
	const head = `terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}
variable "name" {}
`
	env.Write(t, "terraform/read.tf", head+`data "kubernetes_config_map_v1" "it" {
  metadata { name = var.name }
}
output "value" { value = data.kubernetes_config_map_v1.it.data.value }
`)
	env.Write(t, "terraform/create.tf", head+`resource "kubernetes_config_map_v1" "it" {
  metadata { name = var.name }
}
`)
	return fmt.Sprintf(`cd "$(mktemp -d)"
cp "$HOME/terraform/$1.tf" .
tofu init -no-color -plugin-dir=%s >/dev/null
tofu apply -no-color -auto-approve -var "name=$2" >/dev/null
if [ "$1" = read ]; then tofu output -raw value; fi`, TerraformPlugins(t, "kubernetes"))
}
