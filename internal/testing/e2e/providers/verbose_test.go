package providers_test

import (
	"strings"
	"testing"

	"kcm/internal/testing/standin/azure"
	"kcm/internal/testing/standin/gcp"
)

func TestVerboseShowsTheLoginAndCallsOfOtherClouds(t *testing.T) {
	u := newUser(t)
	google, err := gcp.Start(u.Env)
	u.must(err)
	google.AddCluster(gcp.Cluster{Name: "web"})
	microsoft, err := azure.Start(u.Env)
	u.must(err)
	microsoft.AddCluster(azure.Cluster{Name: "web"})
	for provider, phrases := range map[string][]string{
		"gke": {"chose gcloud's active account", "run gcloud: exit status 0", "/clusters: 200 OK"},
		"aks": {"asking the Azure CLI", "run az: exit status 0", "/managedClusters: 200 OK"},
	} {
		trace := u.Must(t, "kcm", "sync", provider, "--verbose").Stderr
		for _, phrase := range phrases {
			if !strings.Contains(trace, phrase) || strings.Contains(trace, "standin-") {
				t.Errorf("want %q and no token in:\n%s", phrase, trace)
			}
		}
	}
}
