package aks_test

import (
	"net/http"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/standin/azure"
	"kcm/merge"
	"kcm/providers/aks"
)

func TestLostAccessIsNotTakenForDeletion(t *testing.T) {
	_, cloud := start(t)
	var p aks.Provider
	for _, name := range []string{"deleted", "failing", "hidden", "lagging", "open"} {
		status := map[string]int{"failing": http.StatusBadGateway, "hidden": http.StatusForbidden, "lagging": http.StatusOK}[name]
		c := cloud.AddCluster(azure.Cluster{Name: name, ReadStatus: status})
		p.Known = append(p.Known, merge.Context{Provider: "aks", ID: strings.ToLower(c.ID())})
		if name == "deleted" {
			cloud.RemoveCluster(c)
		}
	}
	l := check.One(t, p)
	check.Whole(t, l, "open.platform.0b1f6471")
	if len(l.Skipped) != 3 || l.Skipped[1].ID != p.Known[2].ID || !strings.Contains(l.Skipped[1].Reason, "no longer read") || l.Skipped[2].Err != nil {
		t.Fatalf("skipped %+v", l.Skipped)
	}
	check.Explains(t, l.Skipped[0].Err, "whether it still exists")
	if len(l.Stale) != 1 || l.Stale[0].ID != p.Known[2].ID {
		t.Errorf("stale: %+v", l.Stale)
	}
}

func TestASubscriptionThatAzNoLongerListsIsStale(t *testing.T) {
	start(t)
	p := aks.Provider{Known: []merge.Context{{Provider: "aks", Scope: "lost", ID: "a"}, {Provider: "aks", Scope: azure.DefaultSubscription, ID: "b"}}}
	check.One(t, p)
	p.AllSubscriptions = true
	all := check.Listings(t, p)
	if lost := all[len(all)-1]; len(all) != 2 || lost.Complete || len(lost.Stale) != 1 || lost.Stale[0].ID != "a" {
		t.Errorf("got %+v", all)
	}
}

func TestEachClusterGetsItsOwnTenantsToken(t *testing.T) {
	_, cloud := start(t)
	cloud.AddCluster(azure.Cluster{Name: "home"})
	cloud.AddCluster(azure.Cluster{Name: "guest", Subscription: "2"})
	args := func(subscription string) string {
		t.Helper()
		return strings.Join(check.One(t, aks.Provider{Subscriptions: []string{subscription}}).Clusters[0].User.Exec.Args, " ")
	}
	const plain = "get-token --login azurecli --server-id " + azure.ServerID
	check.Must(t, cloud.SetSubscription(azure.Subscription{ID: "2", Name: "Guest", Tenant: "second"}))
	for subscription, tenant := range map[string]string{azure.DefaultSubscription: azure.DefaultTenant, "2": "second"} {
		if got := args(subscription); got != plain+" --tenant-id "+tenant {
			t.Errorf("in %s: %s", tenant, got)
		}
	}
	check.Must(t, cloud.SetSubscription(azure.Subscription{ID: "2", Name: "Guest", Tenant: "second", User: "systemAssignedIdentity"}))
	if got := args("2"); got != plain {
		t.Errorf("as a managed identity: %s", got)
	}
}
