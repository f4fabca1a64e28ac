package plugin_test

import (
	"fmt"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
)

func listing(scopes ...string) string {
	return `{"apiVersion": "kcm/v1", "kind": "Listing", "scopes": [` + strings.Join(scopes, ",\n") + "]}"
}

func holding(clusters ...string) string {
	return listing(`{"complete": true, "clusters": [` + strings.Join(clusters, ",\n") + "]}")
}

const entries = `"cluster": {"server": "https://192.0.2.1"}, "user": {"token": "` + check.Secret + `"}`

func TestAListingCarriesScopesFactsAndCompleteness(t *testing.T) {
	listings := check.Listings(t, printing(t)(listing(
		`{"scope": "a", "complete": true, "skipped": [{"id": "2", "reason": "it is starting"}], "clusters": [
			{"id": "1", "name": "web", "identity": "ops", "namespace": "shop", "facts": {"region": "eu"}, "tags": {"team": "pay"}, `+entries+`}]}`,
		fmt.Sprintf(`{"scope": "b", "warning": "one rack is silent", "clusters": [{"id": "1", "kubeconfig": %q}]}`, b),
		`{"scope": "c", "complete": true, "error": "token=`+check.Secret+` has expired", "hint": "run lab login"}`,
	)))
	if len(listings) != 3 {
		t.Fatalf("got %+v", listings)
	}
	check.Whole(t, listings[0], "web")
	if c := listings[0].Clusters[0]; c.ID != "lab:a/1" || c.Identity != "ops" || c.Namespace != "shop" || c.Facts["region"] != "eu" ||
		c.Tags["team"] != "pay" || c.User.Token != check.Secret {
		t.Errorf("got %+v", c)
	}
	if skip := listings[0].Skipped[0]; skip.ID != "lab:a/2" || skip.Reason != "it is starting" {
		t.Errorf("got %+v", skip)
	}
	if l := listings[1]; l.Complete || l.Warning != "one rack is silent" || l.Clusters[0].ID != "lab:b/1" || l.Clusters[0].Cluster.Server != "https://192.0.2.2" {
		t.Errorf("got %+v", l)
	}
	if check.Explains(t, listings[2].Err, "has expired", "run lab login"); listings[2].Complete {
		t.Error("a scope with an error is complete")
	}
}

func TestACloudsIDIsKeptSoThatSourcesAgree(t *testing.T) {
	prints := printing(t)
	for _, id := range []string{
		"arn:aws:eks:eu-west-1:111122223333:cluster/prod",
		"//container.googleapis.com/projects/p/locations/l/clusters/c",
		"/subscriptions/1/resourceGroups/G/providers/Microsoft.ContainerService/managedClusters/C",
	} {
		if got := check.One(t, prints(holding(`{"id": "`+id+`", `+entries+`}`))).Clusters[0].ID; got != strings.ToLower(id) {
			t.Errorf("%s became %s", id, got)
		}
	}
}

func TestOneFaultRefusesTheWholeListing(t *testing.T) {
	prints := printing(t)
	good := `{"id": "1", ` + entries + `}`
	for _, c := range []struct{ output, want string }{
		{holding(good)[:120], "cut off"},
		{holding(good) + "\ndone", "line 2 is not valid JSON"},
		{"Fetching...\n" + holding(good), "line 1 is not valid JSON"},
		{strings.Replace(holding(good), "kcm/v1", "kcm/v2", 1), "upgrade kcm"},
		{`{"apiVersion": "kcm/v1", "kind": "Listing"}`, `a list of "scopes"`},
		{listing(`{"complete": true, "clusers": []}`), `unknown field "scopes[0].clusers"`},
		{listing(`{"complete": true, "clusters": [` + good + `], "clusters": []}`), `duplicate field "scopes[0].clusters"`},
		{listing(`{"complete": "yes"}`), "wrong type"},
		{listing(`{"skipped": [{"name": "x"}]}`), `skipped[0] has no "id"`},
		{holding(good, good), `clusters[1]: another cluster has the id "1"`},
		{holding(good, `{`+entries+`}`), `clusters[1]: it has no "id"`},
		{holding(`{"id": "1"}`), "needs either"},
		{holding(`{"id": "1", "cluster": {}}`), "no server"},
		{holding(`{"id": "1", "cluster": {"server": "x"}, "user": {"client-key-data": "` + check.Secret + `"}}`), "not as in a kubeconfig"},
		{holding(`{"id": "1", "namespace": "Not Valid", ` + entries + `}`), "namespace"},
		{holding(fmt.Sprintf(`{"id": "1", "kubeconfig": %q}`, none)), "has 0 contexts"},
	} {
		check.Fails(t, prints(c.output), "the listing from kcm-provider-lab", c.want)
	}
}
