package terraform_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/merge"
	"kcm/providers"
	"kcm/providers/terraform"
)

// inSample are the clusters in testdata, less the deposed one.
var inSample = []string{
	"prod.eu-west-1.012345670123", "staging.eu-west-1.012345670123", "shared.eu-west-1.012345670123",
	"web.europe-west1.acme-dev", "shop.platform.0b1f6471",
}

const arn = "arn:aws:eks:eu-west-1:012345670123:cluster/prod"

func start(t *testing.T) *testenv.Env {
	env := testenv.New(t)
	env.Apply(t)
	return env
}

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	check.Must(t, err)
	return string(data)
}

func piped(state string) terraform.Provider {
	return terraform.Provider{State: "-", Stdin: strings.NewReader(state)}
}

func byName(l merge.Listing) map[string]merge.Cluster {
	clusters := map[string]merge.Cluster{}
	for _, c := range l.Clusters {
		c.Recognise = nil
		clusters[c.Facts["cluster"]] = c
	}
	return clusters
}

func TestBothFormsGiveTheSameClustersFromEveryModule(t *testing.T) {
	env := start(t)
	raw, shown := check.One(t, terraform.Provider{State: "testdata/raw.json"}), check.One(t, terraform.Provider{State: "testdata/shown.json"})
	check.Whole(t, raw, inSample...)
	check.Whole(t, shown, inSample...)
	got := byName(raw)
	if !reflect.DeepEqual(got, byName(shown)) {
		t.Errorf("raw state: %+v\nshow -json: %+v", got, byName(shown))
	}
	if c := got["prod"]; c.ID != arn || c.Cluster.Server != "https://prod.eks.invalid" || string(c.Cluster.CertificateAuthorityData) != "certificate" ||
		c.Tags["team"] != "pay" || c.Facts["version"] != "1.30" {
		t.Errorf("the resource, not its data source, must give the values: %+v", c)
	}
	if c := got["web"]; c.Cluster.Server != "https://192.0.2.7" || c.User.Exec.Command != "gke-gcloud-auth-plugin" {
		t.Errorf("got %+v", c)
	}
	if got["shop"].User.Token != check.Secret {
		t.Error("AKS must get the cluster user's credential, not the administrator's")
	}
	if !raw.Secondhand || env.AWS.Calls("") != 0 {
		t.Errorf("secondhand is %v, after %d cloud calls", raw.Secondhand, env.AWS.Calls(""))
	}
}

func TestStatesAsWindowsSavesThem(t *testing.T) {
	start(t)
	raw := sample(t, "raw.json")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(raw)
	check.Must(t, err)
	for _, state := range []string{wide, "\xef\xbb\xbf" + strings.ReplaceAll(raw, "\n", "\r\n")} {
		check.Whole(t, check.One(t, piped(state)), inSample...)
	}
}

func TestWhatIsNotAStateIsNeverAnEmptyOne(t *testing.T) {
	start(t)
	for _, c := range []struct{ state, want string }{
		{" \n", "is empty"},
		{"token: " + check.Secret, "line 1 is not valid JSON"},
		{sample(t, "raw.json")[:900], "cut off"},
		{"{}", "not a Terraform state"},
		{"null", "not a Terraform state"},
		{"[]", "not a Terraform state"},
		{strings.Repeat("[", 1<<20), "not a Terraform state"},
		{`{"version": 4, "lineage": "x"}`, "not a Terraform state"},
		{`{"version": 4, "lineage": "x", "resources": {}}`, "wrong type"},
		{`{"version": 4, "lineage": "", "resources": []}`, "never been written"},
		{`{"version": 3, "lineage": "x", "modules": []}`, "version 3"},
		{`{"serial": 1, "lineage": "x", "encrypted_data": "AAAA", "encryption_version": "v0"}`, "is encrypted"},
		{`{"version": 3, "lineage": "x", "backend": {"type": "s3"}}`, "backend's settings"},
		{`{"format_version": "1.2", "planned_values": {}}`, "is a plan"},
		{`{"format_version": "2.0", "values": {"root_module": {}}}`, `format_version "2.0"`},
		{`{"format_version": "1.0", "valid": true}`, "not a Terraform state"},
		{`{"cluster_name": {"sensitive": false, "value": "prod"}}`, "not a Terraform state"},
	} {
		check.Fails(t, piped(c.state), "standard input", c.want)
	}
}

func TestOnlyAStateThatIsKnownToBeWholeCanPrune(t *testing.T) {
	env := start(t)
	check.Whole(t, check.One(t, piped(check.State("aws_eks_cluster"))))
	for _, p := range []terraform.Provider{
		piped(sample(t, "shown.json")),
		{State: env.Write(t, "blank.json", `{"format_version": "1.0"}`)},
	} {
		if l := check.One(t, p); l.Complete || !strings.Contains(l.Warning, "state pull") {
			t.Errorf("got %+v", l)
		}
	}
}

func TestAScopeIsOneStateHoweverItIsSpelt(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	env := start(t)
	raw := sample(t, "raw.json")
	path := env.Write(t, "a/terraform.tfstate", raw)
	check.Must(t, os.Symlink(filepath.Dir(path), filepath.Join(env.Home, "link")))
	t.Chdir(env.Home)
	scope := func(path string) string { return check.One(t, terraform.Provider{State: path}).Scope }
	first := scope(path)
	if linked := scope("link/terraform.tfstate"); linked != first {
		t.Errorf("one file is both %q and %q", first, linked)
	}
	if scope(env.Write(t, "b/terraform.tfstate", raw)) == first {
		t.Error("a copy shares the scope of its original")
	}
	if scope(env.Write(t, path, check.State("aws_eks_cluster"))) == first {
		t.Error("another state in the same file shares the scope")
	}
}

func TestClustersThatCannotBeWrittenStillCountAsPresent(t *testing.T) {
	start(t)
	const (
		eks, gke, aks = "aws_eks_cluster", "google_container_cluster", "azurerm_kubernetes_cluster"
		named         = `{"arn": "` + arn + `", `
		azure         = `{"id": "/subscriptions/1/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/c"`
	)
	for _, c := range []struct {
		kind, attributes, want string
		failure, identified    bool
	}{
		{eks, named + `"status": "DELETING"}`, "status is DELETING", false, true},
		{eks, named + `"endpoint": null, "certificate_authority": []}`, "no endpoint", false, true},
		{eks, named + `"endpoint": "https://x.invalid", "certificate_authority": [{"data": "!"}]}`, "not base64", true, true},
		{eks, `{"name": "prod"}`, "no ARN", false, false},
		{eks, `{"arn": "prod"}`, "not the ARN", true, false},
		{eks, `{"arn": 7}`, "wrong type", true, false},
		{gke, `{"id": "projects/p/locations/l/clusters/c"}`, "no endpoint", false, true},
		{gke, `{"name": "c"}`, "no project", false, false},
		{aks, azure + "}", "no kube_config_raw", false, true},
		{aks, azure + `, "kube_config_raw": "users: ` + check.Secret + `"}`, "its kubeconfig", true, true},
	} {
		l := check.One(t, piped(check.State(c.kind, c.attributes)))
		if len(l.Clusters) != 0 || len(l.Skipped) != 1 {
			t.Fatalf("%s: got %+v", c.attributes, l)
		}
		skip := l.Skipped[0]
		if c.failure {
			check.Explains(t, skip.Err, c.want)
		} else if skip.Err != nil || !strings.Contains(skip.Reason, c.want) {
			t.Errorf("%s: got %+v", c.attributes, skip)
		}
		if l.Complete != c.identified || (skip.ID != "") != c.identified || skip.Name != c.kind+".c0" {
			t.Errorf("%s: complete is %v with %+v", c.attributes, l.Complete, skip)
		}
	}
}

func TestAStaleDataSourceDoesNotStandInForItsResource(t *testing.T) {
	start(t)
	l := check.One(t, piped(`{"version": 4, "lineage": "x", "resources": [
		{"mode": "data", "type": "aws_eks_cluster", "name": "this", "instances": [{"attributes":
			{"arn": "`+arn+`", "status": "ACTIVE", "endpoint": "https://x.invalid", "certificate_authority": [{"data": "AAAA"}]}}]},
		{"module": "module.eks", "mode": "managed", "type": "aws_eks_cluster", "name": "this", "instances": [{"index_key": "blue", "attributes":
			{"arn": "`+arn+`", "status": "DELETING"}}]}]}`))
	check.Whole(t, l)
	if len(l.Skipped) != 1 || l.Skipped[0].Name != `module.eks.aws_eks_cluster.this["blue"]` {
		t.Errorf("skipped %+v", l.Skipped)
	}
}

func TestEKSAccessComesFromTheOptions(t *testing.T) {
	start(t)
	p := piped(check.State("aws_eks_cluster", `{"arn": "`+arn+`", "endpoint": "https://x.invalid", "certificate_authority": [{"data": "AAAA"}],
		"cluster_id": "1234-abcd", "outpost_config": [{"outpost_arns": ["x"]}]}`))
	p.Profile, p.Auth = "dev", "aws"
	c := check.One(t, p).Clusters[0]
	if args := c.User.Exec.Args; c.Name != "prod.eu-west-1.dev" || c.User.Exec.Command != "aws" || !slices.Contains(args, "dev") || !slices.Contains(args, "1234-abcd") {
		t.Errorf("%s runs %+v", c.Name, c.User.Exec)
	}
}

func TestGKEWithoutIPEndpointsIsReachedByDNS(t *testing.T) {
	start(t)
	c := check.One(t, piped(check.State("google_container_cluster", `{"project": "p", "location": "l", "name": "c", "endpoint": "192.0.2.1",
		"control_plane_endpoints_config": [{"dns_endpoint_config": [{"endpoint": "c.gke.invalid"}], "ip_endpoints_config": [{"enabled": false}]}]}`))).Clusters[0]
	if c.Cluster.Server != "https://c.gke.invalid" || c.Cluster.CertificateAuthorityData != nil {
		t.Errorf("got %+v", c.Cluster)
	}
}

func TestBadPathsAndOptions(t *testing.T) {
	env := start(t)
	huge := env.Write(t, "huge.tfstate", "")
	check.Must(t, os.Truncate(huge, 512<<20+1))
	check.Fails(t, terraform.Provider{State: huge}, "larger than 512 MiB")
	check.Fails(t, terraform.Provider{State: "absent.tfstate"}, "cannot read absent.tfstate")
	check.Fails(t, terraform.Provider{State: env.Home}, "is a directory")
	check.Fails(t, terraform.Provider{State: "-"}, "no standard input")
	check.Fails(t, terraform.Provider{Dir: "absent"}, "cannot read absent")
	check.Fails(t, terraform.Provider{Dir: huge}, "--state")
	check.Fails(t, terraform.Provider{Dir: ".", State: "-"}, "two states")
	check.Fails(t, terraform.Provider{RoleARN: "admin"}, "not the ARN of a role")
}

func TestInputThatNeverEndsCanBeCancelled(t *testing.T) {
	start(t)
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, "{")
		cancel()
	}()
	if listings, err := providers.Collect(ctx, terraform.Provider{State: "-", Stdin: r}); !errors.Is(err, context.Canceled) || listings != nil {
		t.Errorf("got %+v, %v", listings, err)
	}
}
