package providers_test

import (
	"slices"
	"testing"

	"kcm/internal/testing/standin/azure"
	"kcm/internal/testing/standin/gcp"
)

func TestGKE(t *testing.T) {
	u := newUser(t)
	cloud, err := gcp.Start(u.Env)
	u.must(err)
	const web, shop = "web.europe-west1.acme-dev", "shop.europe-west1.retail"
	old := cloud.AddCluster(gcp.Cluster{Name: "web", PrivateEndpoint: "10.0.0.2", DNSEndpoint: "web.gke.invalid"})
	cloud.AddCluster(gcp.Cluster{Name: "shop", Project: "retail"})
	cloud.SetProject(gcp.Project{ID: "closed", Status: 403})

	for flag, server := range map[string]string{"--internal-ip": "https://10.0.0.2", "--dns-endpoint": "https://web.gke.invalid"} {
		u.kcm(0, "sync", "gke", flag)
		if got := u.has(web).Clusters[web].Server; got != server {
			t.Errorf("%s gave %s", flag, got)
		}
	}
	u.kcm(3, "sync", "gke", "--project", "retail", "--project", "closed").says("closed", "roles/container.clusterViewer")
	u.has(web, shop)

	cloud.RemoveCluster(old)
	cloud.SetProject(gcp.Project{ID: gcp.DefaultProject, MissingZones: []string{"europe-west1-b"}})
	u.kcm(0, "sync", "gke", "--all-projects", "--prune").says("europe-west1-b")
	u.has(web, shop)
	cloud.SetProject(gcp.Project{ID: gcp.DefaultProject})
	u.kcm(0, "sync", "gke", "--all-projects", "--prune")
	u.has(shop)
	u.kcm(2, "sync", "gke", "--internal-ip", "--dns-endpoint")
}

func TestAKS(t *testing.T) {
	u := newUser(t)
	cloud, err := azure.Start(u.Env)
	u.must(err)
	const web, shop = "web.platform.0b1f6471", "shop.platform.1"
	u.must(cloud.SetSubscription(azure.Subscription{ID: "1", Name: "Retail, Europe", Tenant: "other"}))
	old := cloud.AddCluster(azure.Cluster{Name: "web"})
	cloud.AddCluster(azure.Cluster{Name: "shop", Subscription: "1"})

	u.kcm(0, "sync", "aks", "--subscription", "Retail, Europe", "--login", "devicecode")
	if exec := u.has(shop).AuthInfos[shop].Exec; exec.Command != "kubelogin" || !slices.Contains(exec.Args, "devicecode") {
		t.Errorf("got %+v", exec)
	}
	u.kcm(0, "sync", "aks", "--all-subscriptions", "--prune", "--save", "azure")
	u.has(web, shop)

	cloud.RemoveCluster(old)
	u.must(cloud.SetSubscription(azure.Subscription{ID: azure.DefaultSubscription, Status: 503}))
	u.kcm(3, "sync").says("HTTP 503")
	u.has(web, shop)
	u.must(cloud.SetSubscription(azure.Subscription{ID: azure.DefaultSubscription}))
	u.kcm(0, "sync")
	u.has(shop)
}
