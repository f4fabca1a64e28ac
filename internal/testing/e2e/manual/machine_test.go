package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/standin/azure"
	"kcm/internal/testing/standin/gcp"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

const hostile = "$(echo run)%F{red}"

// keys is the body of an AWS profile.
var keys = "aws_access_key_id = " + standin.DefaultKey.ID + "\naws_secret_access_key = " + standin.DefaultKey.Secret + "\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(t *testing.T, env *testenv.Env, name, text string) {
	t.Helper()
	must(t, os.Chmod(env.Write(t, filepath.Join(env.Bin, name), text), 0o700))
}

// furnished returns a machine with all that a page's examples take for granted.
func furnished(t *testing.T, page string) *testenv.Env {
	t.Helper()
	testenv.Need(t, "sh")
	for sign, program := range map[string]string{"kubectl config": "kubectl", "kubectl kcm": "kubectl", "tofu state": "tofu"} {
		if strings.Contains(page, sign) {
			testenv.Need(t, program)
		}
	}
	env := testenv.New(t)
	env.Set("SHELL", "/bin/bash")
	addClouds(t, env)
	addFiles(t, env)
	single := func(name string) string {
		return kubeconfigtest.Single(name, "https://cluster.invalid/"+name[:3], "fake-token")
	}
	dev := single("dev")
	if strings.Contains(page, "--env-from configmap/") {
		cluster := testcluster.Start(t, env, testcluster.Options{})
		cluster.AddNamespace(t, "shop")
		cluster.AddConfigMap(t, "shop", "api", map[string]string{"MODE": "test"})
		cluster.AddSecret(t, "shop", "api", map[string]string{"KEY": "fake-key"})
		script(t, env, "../home/api", "#!/bin/sh\ntest \"$MODE $KEY $PORT\" = 'test fake-key 8080'\n")
		dev = cluster.Kubeconfig(t, "dev", cluster.AdminToken)
	}
	env.Write(t, env.Kubeconfig, dev)
	for _, name := range []string{"staging", "prod", "odd"} {
		env.Must(t, "kcm", "import", env.Write(t, "new.yaml", single(name)))
	}
	if strings.Contains(page, "\nkcm sync vault ") {
		addServers(t, env)
	}
	env.Must(t, "kcm", "rename", "odd", hostile)
	env.Set("HOSTILE", hostile)
	return env
}

func addClouds(t *testing.T, env *testenv.Env) {
	t.Helper()
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 2, Clusters: 2}, env.Home)
	must(t, err)
	env.AWS.AddCluster(standin.Cluster{Name: "prod", Region: "eu-west-1", Tags: map[string]string{"env": "prod"}})
	env.Write(t, ".aws/credentials", "[prod]\n"+keys+"[management]\n"+keys)
	for name, value := range map[string]string{"CLUSTER": "prod", "REGION": "eu-west-1", "CONTEXT": "shop"} {
		env.Set(name, value)
	}

	google, err := gcp.Start(env)
	must(t, err)
	for _, project := range []string{gcp.DefaultProject, "shop-dev", "shop-prod"} {
		google.AddCluster(gcp.Cluster{Name: "web", Project: project})
	}
	microsoft, err := azure.Start(env)
	must(t, err)
	must(t, microsoft.SetSubscription(azure.Subscription{ID: "1", Name: "Shop Prod"}))
	microsoft.AddCluster(azure.Cluster{Name: "web", Subscription: "1"})
}

func addFiles(t *testing.T, env *testenv.Env) {
	t.Helper()
	for i, path := range []string{"Downloads/k3s.yaml", "clusters/lab.yaml", "hosts/pi/k3s.yaml"} {
		env.Write(t, path, kubeconfigtest.Single("default", "https://lab.invalid/"+"abc"[i:], "fake-token"))
	}
	state := env.Read(t, filepath.Join(testenv.Root(), "providers", "terraform", "testdata", "raw.json"))
	env.Write(t, "terraform.tfstate", state)
	env.Write(t, "infra/prod/terraform.tfstate", state)
	env.Write(t, ".local/bin/.keep", "")
	env.PrependPath(filepath.Join(env.Home, ".local", "bin"))
	must(t, os.Symlink(filepath.Join(testenv.Root(), "examples"), filepath.Join(env.Home, "examples")))
	script(t, env, "kind", "#!/bin/sh\nif [ \"$2\" = clusters ]; then echo one; else sed s/default/kind-one/ ~/clusters/lab.yaml; fi\n")
	// "kcm sync ssh" sends a script, whose first line gives the paths to try.
	script(t, env, "ssh", `#!/bin/sh
		case $* in
		*" sh -s") sed '1s,.*,set -- hosts/pi/k3s.yaml,' | sh ;;
		*) sed s/default/remote/ ~/hosts/pi/k3s.yaml ;;
		esac`)
}
