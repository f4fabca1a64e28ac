package providers_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// A fleet applies the example module once for each of the stand-in's clusters.
type fleet struct {
	user
	clusters map[string]standin.Cluster
}

func newFleet(t *testing.T, size int) fleet {
	f := fleet{newUser(t, "tofu"), map[string]standin.Cluster{}}
	for i := range size {
		key := fmt.Sprint("c", i)
		f.clusters[key] = f.AWS.AddCluster(standin.Cluster{Name: key})
	}
	f.script("aws", "echo 'the AWS CLI must not be needed' >&2; exit 1")
	f.Write(t, "kubeconfig/main.tf", f.project("examples/terraform/main.tf"))
	f.Write(t, "main.tf", `
variable "clusters" {}
module "kubeconfig" {
  for_each     = var.clusters
  source       = "./kubeconfig"
  cluster_name = each.value.name
  endpoint     = each.value.endpoint
  region       = "`+standin.DefaultRegion+`"
}`)
	f.Must(t, "tofu", "init")
	return f
}

func (f fleet) tofu(command string) testenv.Result {
	values := "clusters = {\n"
	for key, c := range f.clusters {
		values += fmt.Sprintf("%s = { name = %q, endpoint = %q }\n", key, c.Name, c.Endpoint)
	}
	f.Write(f.t, "terraform.tfvars", values+"}\n")
	return f.Run("tofu", command, "-auto-approve", "-no-color", "-parallelism=10")
}

func (f fleet) succeeds(command string) {
	f.t.Helper()
	if r := f.tofu(command); r.Code != 0 {
		f.t.Fatal(r)
	}
}

// matches checks that each cluster has a context of its name, and that no other has.
func (f fleet) matches() {
	f.t.Helper()
	servers := map[string]string{}
	for _, c := range f.clusters {
		servers[c.Name] = c.Endpoint
	}
	config := f.has(slices.Collect(maps.Keys(servers))...)
	for name, want := range servers {
		if got := config.Clusters[config.Contexts[name].Cluster].Server; got != want {
			f.t.Errorf("%s points at %s, want %s", name, got, want)
		}
	}
}

func TestTenProvisionersThenARenameThenADestroy(t *testing.T) {
	f := newFleet(t, 10)
	// No provisioner starts kcm until all ten are running.
	f.script("kcm", `touch ~/started/$$; until [ "$(ls ~/started | wc -l)" -gt 10 ]; do sleep 0.05; done; exec '`+testenv.Kcm(t)+`' "$@"`)
	f.Write(t, "started/first", "")
	f.succeeds("apply")
	f.matches()

	for _, key := range []string{"c1", "c4", "c7"} {
		f.clusters[key] = f.AWS.RenameCluster(f.clusters[key], key+"-renamed")
	}
	f.clusters["c2"] = f.AWS.AddCluster(standin.Cluster{Name: "c2", Endpoint: "https://rebuilt.eks.invalid"})
	f.succeeds("apply")
	f.matches()

	f.kcm(0, "rm", "c5")
	f.succeeds("destroy")
	if got := f.Read(t, f.Kubeconfig); got != handWritten {
		t.Errorf("after destroy the kubeconfig is:\n%s", got)
	}
}

func TestPruneCoversASkippedDestroyProvisioner(t *testing.T) {
	f := newFleet(t, 2)
	f.succeeds("apply")
	f.Must(t, "tofu", "taint", `module.kubeconfig["c0"].terraform_data.context`)
	f.clusters["c0"] = f.AWS.RenameCluster(f.clusters["c0"], "renamed")
	f.succeeds("apply")
	f.matches()
}

func TestTheModuleLeavesAnotherContextOfItsNameAlone(t *testing.T) {
	f := newFleet(t, 0)
	f.clusters["c0"] = f.AWS.AddCluster(standin.Cluster{Name: "mine"})
	if r := f.tofu("apply"); r.Code == 0 || !strings.Contains(r.Stdout, `another context is named "mine"`) {
		t.Errorf("got %v", r)
	}
	f.succeeds("destroy")
	f.has()
}

func TestSyncingAStateThroughOpenTofu(t *testing.T) {
	u := newUser(t, "tofu")
	const prod, staging = "prod.eu-west-1.012345670123", "staging.eu-west-1.012345670123"
	others := []string{"shared.eu-west-1.012345670123", "web.europe-west1.acme-dev", "shop.platform.0b1f6471"}
	u.Write(t, "infra/main.tf", `resource "terraform_data" "x" {}`)
	u.kcm(1, "sync", "terraform", "infra").says("no state")

	u.Write(t, "infra/terraform.tfstate", u.project("providers/terraform/testdata/raw.json"))
	u.kcm(0, "sync", "terraform", "infra", "--prune")
	u.has(append(others, prod, staging)...)
	u.Must(t, "sh", "-c", "tofu -chdir=infra state pull | kcm sync terraform --state - --dry-run")

	u.Must(t, "tofu", "-chdir=infra", "workspace", "new", "empty")
	u.Must(t, "tofu", "-chdir=infra", "apply", "-auto-approve")
	u.kcm(0, "sync", "terraform", "infra", "--prune", "--force")
	u.has(append(others, prod, staging)...)

	u.Must(t, "tofu", "-chdir=infra", "workspace", "select", "default")
	u.Must(t, "tofu", "-chdir=infra", "state", "rm", `module.env["a.b"].module.eks.aws_eks_cluster.this[1]`)
	u.kcm(0, "sync", "terraform", "infra", "--prune")
	u.has(append(others, prod)...)
	if calls := u.AWS.Calls(""); calls != 0 {
		t.Errorf("AWS was called %d times", calls)
	}
}
