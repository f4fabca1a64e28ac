package providers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/source"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/standin/azure"
	"kcm/internal/testing/standin/gcp"
	"kcm/internal/testing/testenv"
	"kcm/providers"
	"kcm/providers/aks"
	"kcm/providers/eks"
	"kcm/providers/file"
	"kcm/providers/gke"
	"kcm/providers/plugin"
	"kcm/providers/terraform"
)

// hosts are the API servers of clusters, by name.
type hosts map[string]string

func (h hosts) each(format func(name, host string) string) (items []string) {
	for name, host := range h {
		items = append(items, format(name, host))
	}
	return items
}

// A subject is a provider under the conformance suite, with control of what it reads.
type subject struct {
	providers.Provider
	// holds makes these the only clusters, and ends any fault.
	holds  func(hosts)
	faults map[string]func()
}

var subjects = map[string]func(*testing.T, *testenv.Env) subject{
	"eks": eksSubject, "gke": gkeSubject, "aks": aksSubject, "file": fileSubject,
	"terraform":         func(t *testing.T, env *testenv.Env) subject { return terraformOf(t, env, recorded["eks"]) },
	"plugin-kubeconfig": kubeconfigPlugin, "plugin-listing": listingPlugin,
}

// A resource is how a Terraform state records the clusters of a cloud's subject.
type resource struct {
	kind       string
	attributes func(name, host string) string
}

var recorded = map[string]resource{
	"eks": {"aws_eks_cluster", func(name, host string) string {
		return fmt.Sprintf(`{"arn": "arn:aws:eks:%s:%s:cluster/%s", "endpoint": "https://%s", "certificate_authority": [{"data": "AAAA"}]}`,
			standin.DefaultRegion, standin.DefaultAccount, name, host)
	}},
	"gke": {"google_container_cluster", func(name, host string) string {
		return fmt.Sprintf(`{"id": "projects/%s/locations/europe-west1/clusters/%s", "endpoint": %q, "master_auth": [{"cluster_ca_certificate": "AAAA"}]}`,
			gcp.DefaultProject, name, host)
	}},
	"aks": {"azurerm_kubernetes_cluster", func(name, host string) string {
		c := azure.Cluster{Subscription: azure.DefaultSubscription, Group: "Platform", Name: name, Server: "https://" + host}
		return fmt.Sprintf(`{"id": %q, "kube_config_raw": %q}`, strings.Replace(c.ID(), "resourcegroups", "resourceGroups", 1), c.Kubeconfig())
	}},
}

// replacing returns a holds function for a stand-in.
func replacing[C any](add func(name, host string) C, remove func(C), heal func()) func(hosts) {
	var clusters []C
	return func(h hosts) {
		heal()
		for _, c := range clusters {
			remove(c)
		}
		for name, host := range h {
			clusters = append(clusters, add(name, host))
		}
	}
}

func eksSubject(_ *testing.T, env *testenv.Env) subject {
	failing := func(f standin.Fault) func() { return func() { env.AWS.Fail(f) } }
	add := func(name, host string) standin.Cluster {
		return env.AWS.AddCluster(standin.Cluster{Name: name, Endpoint: "https://" + host})
	}
	return subject{&eks.Provider{Regions: []string{standin.DefaultRegion}}, replacing(add, env.AWS.RemoveCluster, env.AWS.ClearFaults), map[string]func(){
		"a denial":         failing(standin.Fault{Service: "eks"}),
		"an outage":        failing(standin.Fault{Action: "ListClusters", Status: 503}),
		"an expired login": failing(standin.Fault{Code: "ExpiredTokenException"}),
	}}
}

func gkeSubject(t *testing.T, env *testenv.Env) subject {
	cloud, err := gcp.Start(env)
	check.Must(t, err)
	gcloud := filepath.Join(env.Bin, "gcloud")
	loggedIn := env.Read(t, gcloud)
	project := func(p gcp.Project) func() {
		p.ID = gcp.DefaultProject
		return func() { env.Write(t, gcloud, loggedIn); cloud.SetProject(p) }
	}
	add := func(name, host string) gcp.Cluster { return cloud.AddCluster(gcp.Cluster{Name: name, Endpoint: host}) }
	return subject{gke.Provider{}, replacing(add, cloud.RemoveCluster, project(gcp.Project{})), map[string]func(){
		"a denial":         project(gcp.Project{Status: 403}),
		"an outage":        project(gcp.Project{Status: 503}),
		"a missing zone":   project(gcp.Project{MissingZones: []string{"europe-west1-b"}}),
		"an expired login": func() { check.Script(t, env, "gcloud", "exit 1") },
	}}
}

func aksSubject(t *testing.T, env *testenv.Env) subject {
	cloud, err := azure.Start(env)
	check.Must(t, err)
	answering := func(status int) func() {
		return func() {
			check.Must(t, cloud.SetSubscription(azure.Subscription{ID: azure.DefaultSubscription, Status: status}))
		}
	}
	add := func(name, host string) azure.Cluster {
		return cloud.AddCluster(azure.Cluster{Name: name, Server: "https://" + host})
	}
	return subject{aks.Provider{}, replacing(add, cloud.RemoveCluster, answering(0)), map[string]func(){
		"a denial":            answering(403),
		"a lost subscription": answering(404),
		"an outage":           answering(503),
		"an expired login":    func() { check.Script(t, env, "az", "exit 1") },
	}}
}

func terraformOf(t *testing.T, env *testenv.Env, r resource) subject {
	path := filepath.Join(env.Home, "terraform.tfstate")
	writing := func(state string) func() { return func() { env.Write(t, path, state) } }
	return subject{terraform.Provider{State: path}, func(h hosts) { env.Write(t, path, check.State(r.kind, h.each(r.attributes)...)) }, map[string]func(){
		"a missing state":       func() { check.Must(t, os.Remove(path)) },
		"an empty file":         writing(""),
		"an encrypted state":    writing(`{"lineage": "11111111-2222", "encrypted_data": "AAAA"}`),
		"a blank show -json":    writing(`{"format_version": "1.0"}`),
		"an unreadable cluster": writing(check.State(r.kind, `{"id": 1, "arn": 1}`)),
	}}
}

func kubeconfigOf(name, host string) string { return check.Kubeconfig(name, "https://"+host) }

func fileSubject(t *testing.T, env *testenv.Env) subject {
	dir := filepath.Join(env.Home, "lab")
	holds := func(h hosts) {
		check.Must(t, os.RemoveAll(dir))
		check.Must(t, os.Mkdir(dir, 0o700))
		for name, host := range h {
			env.Write(t, "lab/"+name+".yaml", kubeconfigOf(name, host))
		}
	}
	return subject{file.Provider{Globs: []string{filepath.Join(dir, "*.yaml")}}, holds, map[string]func(){
		"a missing folder": func() { check.Must(t, os.RemoveAll(dir)) },
		"an empty file":    func() { env.Write(t, "lab/a.yaml", "") },
		"a damaged file":   func() { env.Write(t, "lab/a.yaml", "contexts: [") },
		"a dangling link":  func() { check.Must(t, os.Symlink("absent", filepath.Join(dir, "a.yaml"))) },
	}}
}

func pluginSubject(t *testing.T, env *testenv.Env, output func(hosts) string) subject {
	running := func(script string) func() { return func() { check.Script(t, env, "kcm-provider-lab", script) } }
	holds := func(h hosts) {
		env.Write(t, "output", output(h))
		running("cat ~/output")()
	}
	return subject{plugin.Provider{Name: "lab"}, holds, map[string]func(){
		"a failure after output": running("cat ~/output; exit 1"),
		"silence":                running("true"),
		"rubbish":                running("echo 'error: not logged in'"),
		"a missing plugin":       func() { check.Must(t, os.Remove(filepath.Join(env.Bin, "kcm-provider-lab"))) },
	}}
}

func kubeconfigPlugin(t *testing.T, env *testenv.Env) subject {
	return pluginSubject(t, env, func(h hosts) string {
		return "apiVersion: v1\nkind: Config\n---\n" + strings.Join(h.each(kubeconfigOf), "---\n")
	})
}

func listingPlugin(t *testing.T, env *testenv.Env) subject {
	const listing = `{"apiVersion": "kcm/v1", "kind": "Listing", "scopes": [{"complete": true, %s}]}`
	s := pluginSubject(t, env, func(h hosts) string {
		return fmt.Sprintf(listing, `"clusters": [`+strings.Join(h.each(func(name, host string) string {
			return fmt.Sprintf(`{"id": %q, "cluster": {"server": "https://%s"}, "user": {"token": "t"}}`, name, host)
		}), ",")+"]")
	})
	s.faults["a failed scope"] = func() { env.Write(t, "output", fmt.Sprintf(listing, `"error": "denied"`)) }
	return s
}

func TestEveryBuiltInProviderIsASubject(t *testing.T) {
	for _, kind := range source.BuiltIn() {
		if subjects[kind.Name] == nil {
			t.Errorf("add %s to subjects, so that the conformance suite tries it", kind.Name)
		}
	}
}
