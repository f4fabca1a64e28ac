package aks_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/standin/azure"
	"kcm/internal/testing/testenv"
	"kcm/providers/aks"
)

func start(t *testing.T) (*testenv.Env, *azure.Cloud) {
	testenv.Need(t, "sh")
	env := testenv.New(t)
	cloud, err := azure.Start(env)
	check.Must(t, err)
	env.Set("PATH", env.Bin) // No real az may stand behind the stand-in's.
	env.Apply(t)
	return env, cloud
}

func TestListsEveryPageAndTellsGroupsApart(t *testing.T) {
	_, cloud := start(t)
	prod := cloud.AddCluster(azure.Cluster{Name: "prod", Tags: map[string]string{"team": "pay"}})
	cloud.AddCluster(azure.Cluster{Name: "prod", Group: "Data", LocalAccounts: true})
	cloud.AddCluster(azure.Cluster{Name: "asleep", Power: "Stopped"})
	cloud.AddCluster(azure.Cluster{Name: "closed", CredentialStatus: 403})
	cloud.AddCluster(azure.Cluster{Name: "upgrade", State: "Failed"})
	cloud.AddCluster(azure.Cluster{Name: "vanishing", CredentialStatus: 404})

	l := check.One(t, aks.Provider{})
	check.Whole(t, l, "prod.platform.0b1f6471", "prod.data.0b1f6471", "upgrade.platform.0b1f6471")
	c := l.Clusters[0]
	if c.ID != strings.ToLower(prod.ID()) || c.Cluster.Server != prod.Server || !bytes.Equal(c.Cluster.CertificateAuthorityData, standin.CA()) ||
		c.Tags["team"] != "pay" || c.Facts["accountName"] != "Acme Dev" {
		t.Errorf("got %+v", c)
	}
	if local := l.Clusters[1].User; local.Exec != nil || string(local.ClientKeyData) != "key" {
		t.Errorf("got %+v", local)
	}
	if len(l.Skipped) != 3 || l.Skipped[0].Reason != "status is Stopped" || l.Skipped[2].Err != nil {
		t.Fatalf("skipped %+v", l.Skipped)
	}
	check.Explains(t, l.Skipped[1].Err, "AuthorizationFailed", "Cluster User Role")
}

func TestLoginModes(t *testing.T) {
	_, cloud := start(t)
	cloud.AddCluster(azure.Cluster{Name: "prod"})
	const server, tenant = " --server-id " + azure.ServerID, " --tenant-id " + azure.DefaultTenant + " --environment AzurePublicCloud"
	ambient := check.One(t, aks.Provider{}).Clusters[0]
	for _, c := range []struct{ mode, args, identity, suffix string }{
		{"", "azurecli" + server, "", ""},
		{"devicecode", "devicecode" + server + " --client-id 80faf920-1908-4b52-b5ef-a8e7bedfc67a" + tenant, "", ""},
		{"spn", "spn" + server + tenant, "login=spn", ".spn"},
		{"msi", "msi" + server, "login=msi", ".msi"},
	} {
		got := check.One(t, aks.Provider{Login: c.mode}).Clusters[0]
		line := got.User.Exec.Command + " " + strings.Join(got.User.Exec.Args, " ")
		if line != "kubelogin get-token --login "+c.args || got.Identity != c.identity || got.Name != ambient.Name+c.suffix {
			t.Errorf("%q: %s as %q runs %s", c.mode, got.Name, got.Identity, line)
		}
		if !got.Recognise(&got.User) || ambient.Recognise(&got.User) != (c.identity == "") {
			t.Errorf("%q is taken for the wrong identity", c.mode)
		}
	}
	check.Fails(t, aks.Provider{Login: "password"}, "unknown --login", "devicecode")
}

func TestSubscriptionsOfSeveralTenants(t *testing.T) {
	_, cloud := start(t)
	for _, s := range []azure.Subscription{
		{ID: "1", Name: "Partner", Tenant: "other"},
		{ID: "2", Name: "Twin", Status: 403},
		{ID: "3", Name: "Twin", Status: 409, Code: "MissingSubscriptionRegistration"},
		{ID: "4", Name: "Closed", Status: 403},
		{ID: "5", Name: "Busy", Status: 429, Times: 3},
	} {
		check.Must(t, cloud.SetSubscription(s))
	}
	cloud.AddCluster(azure.Cluster{Name: "shop", Subscription: "1"})

	listings := check.Listings(t, aks.Provider{AllSubscriptions: true, Subscriptions: []string{"closed"}})
	if len(listings) != 6 {
		t.Fatalf("got %+v", listings)
	}
	check.Whole(t, listings[0])
	check.Whole(t, listings[1], "shop.platform.1")
	check.Whole(t, listings[5])
	for i, denied := range []bool{true, true, false} {
		l := listings[i+2]
		if check.Explains(t, l.Err, "HTTP 40"); l.Denied != denied || l.Complete {
			t.Errorf("got %+v", l)
		}
	}
	if runs := cloud.Runs(); len(runs) != 3 {
		t.Errorf("want one list and one token a tenant, but az ran %q", runs)
	}

	check.Whole(t, check.One(t, aks.Provider{Subscriptions: []string{"Partner", "1"}}), "shop.platform.1")
	check.Fails(t, aks.Provider{Subscriptions: []string{"Twin"}}, "several subscriptions", "give the ID")
	check.Fails(t, aks.Provider{Subscriptions: []string{"Partnre"}}, `the nearest is "Partner"`)
}

func TestALaterPageThatFailsFailsTheScope(t *testing.T) {
	_, cloud := start(t)
	for _, name := range []string{"a", "b", "c"} {
		cloud.AddCluster(azure.Cluster{Name: name})
	}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a token went to another host") }))
	defer other.Close()
	for want, s := range map[string]azure.Subscription{
		"HTTP 503":     {Status: 503, FromPage: 1},
		"another host": {NextHost: other.URL},
	} {
		s.ID = azure.DefaultSubscription
		check.Must(t, cloud.SetSubscription(s))
		l := check.One(t, aks.Provider{})
		if check.Explains(t, l.Err, want); l.Complete {
			t.Errorf("%s: the listing is complete", want)
		}
	}
}

func TestAnAnswerWithoutAListIsNotAnEmptyList(t *testing.T) {
	start(t)
	blank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer blank.Close()
	t.Setenv("KCM_AKS_ENDPOINT", blank.URL)
	check.Explains(t, check.One(t, aks.Provider{}).Err, "no list of clusters")
}

func TestAnotherCloudIsReachedAtItsOwnEndpoint(t *testing.T) {
	env, cloud := start(t)
	cloud.AddCluster(azure.Cluster{Name: "prod"})
	check.Script(t, env, "az", `case $2 in
list) echo '[{"id": "`+azure.DefaultSubscription+`", "isDefault": true, "cloudName": "AzureUSGovernment"}]' ;;
show) echo '{"endpoints": {"resourceManager": "`+env.Getenv("KCM_AKS_ENDPOINT")+`/"}}' ;;
*) echo '{"accessToken": "`+azure.TokenPrefix+azure.DefaultTenant+`"}' ;;
esac`)
	t.Setenv("KCM_AKS_ENDPOINT", "")
	check.Whole(t, check.One(t, aks.Provider{}), "prod.platform.0b1f6471")
}

func TestNoLogin(t *testing.T) {
	env, _ := start(t)
	check.Script(t, env, "az", `[ "$2" = list ] || { echo "ERROR: AADSTS70043: The refresh token has expired" >&2; exit 1; }
echo '[{"id": "1", "tenantId": "t", "isDefault": true}]'`)
	check.Explains(t, check.One(t, aks.Provider{}).Err, "AADSTS70043", "az login --tenant t")
	check.Script(t, env, "az", "echo []")
	check.Fails(t, aks.Provider{}, "not logged in", "az login")
	check.Script(t, env, "az", "echo "+check.Secret)
	check.Fails(t, aks.Provider{}, "did not print the JSON")
	check.Must(t, os.Remove(filepath.Join(env.Bin, "az")))
	check.Fails(t, aks.Provider{}, "not on PATH")
}
