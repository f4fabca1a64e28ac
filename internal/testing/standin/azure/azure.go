// Package azure is a loopback stand-in for the parts of Azure that kcm calls: the
// AKS API of Resource Manager, and the Azure CLI. It follows their published
// shapes, and is never linked into kcm.
package azure

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/text"
)

const (
	// DefaultSubscription is az's current one, and holds clusters that name none.
	DefaultSubscription = "0b1f6471-1bf0-4dda-aec3-111122223333"
	// DefaultTenant holds subscriptions that name none.
	DefaultTenant = "72f988bf-86f1-41af-91ab-000000000001"
	// TokenPrefix and a tenant make the only token that the tenant accepts.
	TokenPrefix = "standin-azure-token-"
	// ServerID is the application that AKS tokens are for.
	ServerID = "6dae42f8-4368-4678-94ff-3960e28e3630"

	pageSize = 2
	provider = "/providers/Microsoft.ContainerService/managedClusters"
)

// A Cloud is a running stand-in. Its methods are safe for concurrent use.
type Cloud struct {
	url, az string

	mu            sync.Mutex
	subscriptions []*Subscription
	clusters      []Cluster
}

// A Subscription is a subscription and how listing its clusters goes.
type Subscription struct {
	ID, Name, Tenant string
	// User is who az is logged in as.
	User string
	// Status and Code make the list fail, from page FromPage on, counting from 0:
	// Times times, or always if that is zero.
	Status, FromPage, Times int
	Code                    string
	// NextHost replaces the stand-in's own address in each nextLink.
	NextHost string
}

// A Cluster is an AKS cluster. Only Name is required.
type Cluster struct {
	Subscription, Group, Name string
	// Server defaults to a host of its own under .invalid.
	Server       string
	State, Power string
	// LocalAccounts makes it a cluster without Entra ID.
	LocalAccounts bool
	// CredentialStatus makes the call for its credentials fail.
	CredentialStatus int
	// ReadStatus leaves it out of the list, and answers a request for it.
	ReadStatus int
	// Tenant is its subscription's by default.
	Tenant string
	Tags   map[string]string
}

// Start mounts the stand-in in env, points kcm at it, and installs an az that is
// logged in.
func Start(env *testenv.Env) (*Cloud, error) {
	c := &Cloud{url: env.AWS.URL + "/azure", az: filepath.Join(env.Bin, "az")}
	env.AWS.Handle("GET /azure/subscriptions/{subscription}"+provider, c.authorised(c.list))
	env.AWS.Handle("POST /azure/subscriptions/{subscription}/resourceGroups/{group}"+provider+"/{name}/listClusterUserCredential", c.authorised(c.credential))
	env.AWS.Handle("GET /azure/subscriptions/{subscription}/resourceGroups/{group}"+provider+"/{name}", c.authorised(c.get))
	env.Set("KCM_AKS_ENDPOINT", c.url)
	return c, c.SetSubscription(Subscription{ID: DefaultSubscription, Name: "Acme Dev"})
}

type object = map[string]any

// SetSubscription adds or replaces a subscription, and tells az. Its clusters stay.
func (c *Cloud) SetSubscription(s Subscription) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Tenant = cmp.Or(s.Tenant, DefaultTenant)
	c.subscriptions = append(slices.DeleteFunc(c.subscriptions, func(o *Subscription) bool { return o.ID == s.ID }), &s)

	script := "#!/bin/sh\necho \"$*\" >>\"$0.log\"\ncase \"$*\" in\n"
	answer := func(args string, body any) {
		encoded, _ := json.Marshal(body) // Strings and booleans always encode.
		script += fmt.Sprintf("%s) printf '%%s\\n' %s ;;\n", text.Word(args+" --output json"), text.Word(string(encoded)))
	}
	var accounts []object
	for _, s := range c.subscriptions {
		accounts = append(accounts, object{
			"id": s.ID, "name": s.Name, "tenantId": s.Tenant, "cloudName": "AzureCloud", "state": "Enabled",
			"isDefault": s.ID == DefaultSubscription, "user": object{"name": cmp.Or(s.User, "dev@example.com"), "type": "user"},
		})
		answer("account get-access-token --subscription "+s.ID, object{"accessToken": TokenPrefix + s.Tenant, "tenant": s.Tenant, "tokenType": "Bearer"})
	}
	answer("account list", accounts)
	return os.WriteFile(c.az, []byte(script+"*) exit 2 ;;\nesac\n"), 0o700)
}

// Runs returns the arguments of each run of az so far.
func (c *Cloud) Runs() []string {
	log, _ := os.ReadFile(c.az + ".log") // There is none before the first run.
	return slices.Collect(strings.Lines(string(log)))
}

// AddCluster adds or replaces a cluster and returns it with its defaults.
func (c *Cloud) AddCluster(k Cluster) Cluster {
	k.Subscription, k.Group = cmp.Or(k.Subscription, DefaultSubscription), cmp.Or(k.Group, "Platform")
	k.State, k.Power = cmp.Or(k.State, "Succeeded"), cmp.Or(k.Power, "Running")
	k.Server = cmp.Or(k.Server, strings.ToLower("https://"+k.Name+"-"+k.Group+".hcp.westeurope.azmk8s.invalid:443"))
	c.RemoveCluster(k)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clusters = append(c.clusters, k)
	return k
}

// RemoveCluster deletes a cluster that [Cloud.AddCluster] returned.
func (c *Cloud) RemoveCluster(k Cluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clusters = slices.DeleteFunc(c.clusters, func(o Cluster) bool { return o.ID() == k.ID() })
}

// ID is spelt as in the API's lists, where "resourcegroups" is in lower case.
func (k Cluster) ID() string {
	return "/subscriptions/" + k.Subscription + "/resourcegroups/" + k.Group + provider + "/" + k.Name
}

// Kubeconfig returns the cluster user's kubeconfig.
func (k Cluster) Kubeconfig() string {
	encode := base64.StdEncoding.EncodeToString
	user := fmt.Sprintf(`{exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: kubelogin, env: null, provideClusterInfo: false,
    args: [get-token, --environment, AzurePublicCloud, --server-id, %s, --client-id, 80faf920-1908-4b52-b5ef-a8e7bedfc67a, --tenant-id, %s, --login, devicecode]}}`,
		ServerID, cmp.Or(k.Tenant, DefaultTenant))
	if k.LocalAccounts {
		user = fmt.Sprintf("{client-certificate-data: %s, client-key-data: %s, token: standin-local-token}", encode([]byte("certificate")), encode([]byte("key")))
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: %[1]s
clusters:
- name: %[1]s
  cluster: {server: %[3]q, certificate-authority-data: %[4]s}
contexts:
- name: %[1]s
  context: {cluster: %[1]s, user: %[2]s}
users:
- name: %[2]s
  user: %[5]s
`, k.Name, "clusterUser_"+k.Group+"_"+k.Name, k.Server, encode(standin.CA()), user)
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func fail(w http.ResponseWriter, status int, code string) {
	codes := map[int]string{403: "AuthorizationFailed", 404: "ResourceNotFound", 429: "TooManyRequests"}
	reply(w, status, object{"error": object{"code": cmp.Or(code, codes[status], "InternalServerError"), "message": "The stand-in refuses."}})
}

// authorised runs serve with c.mu held.
func (c *Cloud) authorised(serve func(http.ResponseWriter, *http.Request, *Subscription)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		at := slices.IndexFunc(c.subscriptions, func(s *Subscription) bool { return s.ID == r.PathValue("subscription") })
		switch {
		case r.FormValue("api-version") == "":
			fail(w, http.StatusBadRequest, "MissingApiVersionParameter")
		case at < 0:
			fail(w, http.StatusNotFound, "SubscriptionNotFound")
		case r.Header.Get("Authorization") != "Bearer "+TokenPrefix+c.subscriptions[at].Tenant:
			fail(w, http.StatusUnauthorized, "InvalidAuthenticationTokenTenant")
		default:
			serve(w, r, c.subscriptions[at])
		}
	}
}

func (c *Cloud) list(w http.ResponseWriter, r *http.Request, s *Subscription) {
	page, _ := strconv.Atoi(r.FormValue("$skipToken"))
	if status := s.Status; status != 0 && page >= s.FromPage {
		if s.Times--; s.Times == 0 {
			s.Status = 0
		}
		fail(w, status, s.Code)
		return
	}
	items := []object{}
	for _, k := range c.clusters {
		if k.Subscription == s.ID && k.ReadStatus == 0 {
			items = append(items, object{"id": k.ID(), "name": k.Name, "location": "westeurope", "tags": k.Tags, "properties": object{
				"provisioningState": k.State, "powerState": object{"code": k.Power}, "currentKubernetesVersion": "1.34.1",
			}})
		}
	}
	answer := object{"value": items[min(page*pageSize, len(items)):min((page+1)*pageSize, len(items))]}
	if (page+1)*pageSize < len(items) {
		answer["nextLink"] = fmt.Sprintf("%s/subscriptions/%s%s?api-version=%s&%%24skipToken=%d",
			cmp.Or(s.NextHost, c.url), s.ID, provider, r.FormValue("api-version"), page+1)
	}
	reply(w, http.StatusOK, answer)
}

// find returns the index of the cluster that a request names, or -1.
func (c *Cloud) find(r *http.Request, s *Subscription) int {
	asked := Cluster{Subscription: s.ID, Group: r.PathValue("group"), Name: r.PathValue("name")}
	return slices.IndexFunc(c.clusters, func(k Cluster) bool { return strings.EqualFold(k.ID(), asked.ID()) })
}

func (c *Cloud) get(w http.ResponseWriter, r *http.Request, s *Subscription) {
	switch at := c.find(r, s); {
	case at < 0:
		fail(w, http.StatusNotFound, "")
	case c.clusters[at].ReadStatus > http.StatusOK:
		fail(w, c.clusters[at].ReadStatus, "")
	default:
		reply(w, http.StatusOK, object{"id": c.clusters[at].ID()})
	}
}

func (c *Cloud) credential(w http.ResponseWriter, r *http.Request, s *Subscription) {
	switch at := c.find(r, s); {
	case at < 0:
		fail(w, http.StatusNotFound, "")
	case c.clusters[at].CredentialStatus != 0:
		fail(w, c.clusters[at].CredentialStatus, "")
	default:
		k := c.clusters[at]
		k.Tenant = cmp.Or(k.Tenant, s.Tenant)
		reply(w, http.StatusOK, object{"kubeconfigs": []object{{"name": "clusterUser", "value": []byte(k.Kubeconfig())}}})
	}
}
