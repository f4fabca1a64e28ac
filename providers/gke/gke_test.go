package gke_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/standin/gcp"
	"kcm/internal/testing/testenv"
	"kcm/providers/gke"
)

func start(t *testing.T) (*testenv.Env, *gcp.Cloud) {
	testenv.Need(t, "sh")
	env := testenv.New(t)
	cloud, err := gcp.Start(env)
	check.Must(t, err)
	env.Set("PATH", env.Bin) // No real gcloud may stand behind the stand-in's.
	env.Apply(t)
	return env, cloud
}

func TestWritesWhatGcloudWrites(t *testing.T) {
	_, cloud := start(t)
	prod := cloud.AddCluster(gcp.Cluster{Name: "prod", Labels: map[string]string{"team": "pay"}})
	cloud.AddCluster(gcp.Cluster{Name: "new", Status: "PROVISIONING"})
	cloud.AddCluster(gcp.Cluster{Name: "elsewhere", Project: "other"})

	l := check.One(t, gke.Provider{})
	check.Whole(t, l, "prod.europe-west1.acme-dev")
	c, exec := l.Clusters[0], l.Clusters[0].User.Exec
	if c.ID != "//container.googleapis.com/projects/acme-dev/locations/europe-west1/clusters/prod" || c.Tags["team"] != "pay" ||
		c.Cluster.Server != "https://"+prod.Endpoint || !bytes.Equal(c.Cluster.CertificateAuthorityData, standin.CA()) {
		t.Errorf("got %+v", c)
	}
	if exec.Command != "gke-gcloud-auth-plugin" || len(exec.Args) > 0 || !exec.ProvideClusterInfo || !strings.HasSuffix(exec.APIVersion, "/v1beta1") {
		t.Errorf("got %+v", exec)
	}
	if c.Recognise != nil {
		t.Error("an IP address alone must not identify another tool's entry")
	}
	if len(l.Skipped) != 1 || l.Skipped[0].Reason != "status is PROVISIONING" {
		t.Errorf("skipped %+v", l.Skipped)
	}
}

func TestChoiceOfEndpoint(t *testing.T) {
	_, cloud := start(t)
	all := gcp.Cluster{Name: "a", Endpoint: "192.0.2.1", PrivateEndpoint: "10.0.0.2", DNSEndpoint: "gke-1.gke.invalid"}
	dnsOnly, publicOnly := all, gcp.Cluster{Name: "a"}
	dnsOnly.IPEndpointsOff = true
	for _, c := range []struct {
		cluster  gcp.Cluster
		provider gke.Provider
		want     string
	}{
		{all, gke.Provider{}, "192.0.2.1"},
		{all, gke.Provider{InternalIP: true}, "10.0.0.2"},
		{all, gke.Provider{DNSEndpoint: true}, "gke-1.gke.invalid"},
		{dnsOnly, gke.Provider{}, "gke-1.gke.invalid"},
		{dnsOnly, gke.Provider{InternalIP: true}, "without --internal-ip"},
		{publicOnly, gke.Provider{DNSEndpoint: true}, "without --dns-endpoint"},
	} {
		cloud.AddCluster(c.cluster)
		l := check.One(t, c.provider)
		if len(l.Skipped) > 0 {
			check.Explains(t, l.Skipped[0].Err, c.want)
			continue
		}
		got, public := l.Clusters[0], c.want == all.DNSEndpoint
		if got.Cluster.Server != "https://"+c.want || (got.Cluster.CertificateAuthorityData == nil) != public || public && !got.Recognise(&got.User) {
			t.Errorf("%+v: got %+v, want %s", c.provider, got.Cluster, c.want)
		}
	}
}

func TestMissingZonesLeaveTheListingIncomplete(t *testing.T) {
	_, cloud := start(t)
	cloud.AddCluster(gcp.Cluster{Name: "prod"})
	cloud.SetProject(gcp.Project{ID: gcp.DefaultProject, MissingZones: []string{"us-east1-b"}})
	l := check.One(t, gke.Provider{})
	check.Names(t, l, "prod.europe-west1.acme-dev")
	if l.Complete || !strings.Contains(l.Warning, "us-east1-b") {
		t.Errorf("got %+v", l)
	}
}

func TestAllProjectsArePagedAndDenialsAreRoutineUnlessNamed(t *testing.T) {
	_, cloud := start(t)
	cloud.AddCluster(gcp.Cluster{Name: "prod", Project: "z-last"})
	cloud.SetProject(gcp.Project{ID: "b-broken", Status: 500})
	cloud.SetProject(gcp.Project{ID: "c-closed", Status: 403})
	cloud.SetProject(gcp.Project{ID: "d-disabled", Status: 403, Reason: "SERVICE_DISABLED"})
	cloud.SetProject(gcp.Project{ID: "e-named", Status: 403})
	cloud.SetProject(gcp.Project{ID: "f-throttled", Status: 429, Times: 3})

	listings := check.Listings(t, gke.Provider{AllProjects: true, Projects: []string{"e-named"}})
	if len(listings) != 7 {
		t.Fatalf("got %+v", listings)
	}
	check.Whole(t, listings[0])
	for i, want := range []struct {
		remedy string
		denied bool
	}{{"try again later", false}, {"clusterViewer", true}, {"gcloud services enable", true}, {"clusterViewer", false}} {
		l := listings[i+1]
		if check.Explains(t, l.Err, want.remedy); l.Denied != want.denied || l.Complete {
			t.Errorf("got %+v", l)
		}
	}
	check.Whole(t, listings[5])
	check.Whole(t, listings[6], "prod.europe-west1.z-last")
}

func TestProjectNumberIsTheSameScopeAsItsID(t *testing.T) {
	_, cloud := start(t)
	cloud.SetProject(gcp.Project{ID: gcp.DefaultProject, Number: "4711"})
	cloud.AddCluster(gcp.Cluster{Name: "prod"})
	check.Whole(t, check.One(t, gke.Provider{Projects: []string{"4711", gcp.DefaultProject}}), "prod.europe-west1.acme-dev")
	check.Explains(t, check.One(t, gke.Provider{Projects: []string{"42"}}).Err, "project's ID instead")
}

func TestApplicationDefaultCredentials(t *testing.T) {
	env, cloud := start(t)
	cloud.AddCluster(gcp.Cluster{Name: "prod"})
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", env.Write(t, "adc.json", cloud.UserCredentials()))
	p := gke.Provider{Projects: []string{gcp.DefaultProject}}
	usesADC := func() {
		t.Helper()
		args := check.One(t, p).Clusters[0].User.Exec.Args
		if !slices.Equal(args, []string{"--use_application_default_credentials"}) || cloud.QuotaProject() != "acme-billing" {
			t.Errorf("arguments %q, billed to %q", args, cloud.QuotaProject())
		}
	}

	check.Script(t, env, "gcloud", `echo "ERROR: (gcloud.config.config-helper) There was a problem refreshing your current auth tokens" >&2; exit 1`)
	check.Fails(t, p, "problem refreshing", "gcloud auth login")

	check.Script(t, env, "gcloud", `echo "ERROR: (gcloud.config.config-helper) You do not currently have an active account selected." >&2; exit 1`)
	usesADC()
	check.Must(t, os.Remove(filepath.Join(env.Bin, "gcloud")))
	usesADC()
	check.Fails(t, gke.Provider{}, "no Google Cloud project", "--project")

	env.Write(t, "adc.json", strings.Replace(cloud.UserCredentials(), gcp.RefreshToken, check.Secret, 1))
	check.Fails(t, p, "invalid_grant", "application-default login")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	check.Fails(t, p, "no Google Cloud login")
}

func TestBadLoginsAndOptions(t *testing.T) {
	env, _ := start(t)
	check.Fails(t, gke.Provider{Projects: []string{"a/../b"}}, "not a project's ID")
	check.Fails(t, gke.Provider{Projects: []string{".."}}, "not a project's ID")
	check.Fails(t, gke.Provider{DNSEndpoint: true, InternalIP: true}, "one of them")

	check.Script(t, env, "gcloud", `echo '{"credential": {"access_token": "`+check.Secret+`"}}'`)
	check.Explains(t, check.One(t, gke.Provider{Projects: []string{"p"}}).Err, "HTTP 401", "gcloud auth login")
	check.Script(t, env, "gcloud", "echo "+check.Secret)
	check.Fails(t, gke.Provider{}, "no access token")
}
