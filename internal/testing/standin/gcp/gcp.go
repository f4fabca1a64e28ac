// Package gcp is a loopback stand-in for the parts of Google Cloud that kcm calls:
// GKE, Resource Manager, the token endpoint and gcloud. It follows the published
// shapes of those APIs, and is never linked into kcm.
package gcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

const (
	// DefaultProject is gcloud's configured project, and holds clusters that name none.
	DefaultProject = "acme-dev"
	// Token is the access token of every login.
	Token = "ya29.standin-google-token"
	// RefreshToken is the one in [Cloud.UserCredentials].
	RefreshToken = "standin-refresh-token"

	pageSize = 2
)

// A Cloud is a running stand-in. Its methods are safe for concurrent use.
type Cloud struct {
	url string

	mu       sync.Mutex
	projects map[string]*Project
	clusters map[string][]Cluster
	quota    string
}

// A Project is a project and how listing its clusters goes.
type Project struct {
	ID, Number   string
	MissingZones []string
	// Status and Reason make the list fail: Times times, or always if that is zero.
	Status int
	Reason string
	Times  int
}

// A Cluster is a GKE cluster. Only Name is required.
type Cluster struct {
	Project, Location, Name, Status string
	// Endpoint defaults to an address that is reserved for documentation.
	Endpoint, PrivateEndpoint, DNSEndpoint string
	IPEndpointsOff, DNSClosed              bool
	Labels                                 map[string]string
}

// Start mounts the stand-in in env, points gcloud's endpoint overrides at it, and
// installs a gcloud that is logged in.
func Start(env *testenv.Env) (*Cloud, error) {
	c := &Cloud{url: env.AWS.URL + "/gcp", projects: map[string]*Project{DefaultProject: {ID: DefaultProject}}, clusters: map[string][]Cluster{}}
	env.AWS.Handle("GET /gcp/container/v1/projects/{project}/locations/-/clusters", c.authorised(c.listClusters))
	env.AWS.Handle("GET /gcp/manager/v1/projects", c.authorised(c.listProjects))
	env.AWS.Handle("GET /gcp/manager/v1/projects/{project}", c.authorised(c.getProject))
	env.AWS.Handle("POST /gcp/token", http.HandlerFunc(refresh))
	env.Set("CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER", c.url+"/container/")
	env.Set("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDRESOURCEMANAGER", c.url+"/manager/")
	script := `#!/bin/sh
[ "$*" = "config config-helper --format=json" ] || exit 2
echo '{"configuration": {"active_configuration": "default", "properties": {"core": {"account": "dev@example.com", "project": "` + DefaultProject + `"}}},
"credential": {"access_token": "` + Token + `", "token_expiry": "2099-01-01T00:00:00Z"}}'
`
	return c, os.WriteFile(filepath.Join(env.Bin, "gcloud"), []byte(script), 0o700)
}

// UserCredentials returns a file of Application Default Credentials.
func (c *Cloud) UserCredentials() string {
	return fmt.Sprintf(`{"type": "authorized_user", "client_id": "id", "client_secret": "standin-secret", "refresh_token": %q,
		"quota_project_id": "acme-billing", "token_uri": %q}`, RefreshToken, c.url+"/token")
}

// QuotaProject returns the project that the last request was billed to.
func (c *Cloud) QuotaProject() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quota
}

// SetProject adds or replaces a project. Its clusters stay.
func (c *Cloud) SetProject(p Project) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.projects[p.ID] = &p
}

// AddCluster adds or replaces a cluster and returns it with its defaults.
func (c *Cloud) AddCluster(k Cluster) Cluster {
	k.Project, k.Location, k.Status = cmp.Or(k.Project, DefaultProject), cmp.Or(k.Location, "europe-west1"), cmp.Or(k.Status, "RUNNING")
	k.Endpoint = cmp.Or(k.Endpoint, fmt.Sprintf("192.0.2.%d", sha256.Sum256([]byte(k.Project + k.Location + k.Name))[0]))
	c.RemoveCluster(k)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.projects[k.Project] == nil {
		c.projects[k.Project] = &Project{ID: k.Project}
	}
	c.clusters[k.Project] = append(c.clusters[k.Project], k)
	return k
}

// RemoveCluster deletes a cluster that [Cloud.AddCluster] returned.
func (c *Cloud) RemoveCluster(k Cluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clusters[k.Project] = slices.DeleteFunc(c.clusters[k.Project], func(o Cluster) bool { return o.Name == k.Name && o.Location == k.Location })
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func fail(w http.ResponseWriter, status int, reason, message string) {
	words := map[int]string{401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
	fault := object{"code": status, "message": message, "status": cmp.Or(words[status], "UNAVAILABLE")}
	if reason != "" {
		fault["details"] = []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}}
	}
	reply(w, status, object{"error": fault})
}

func refresh(w http.ResponseWriter, r *http.Request) {
	if given := r.FormValue("refresh_token"); given != RefreshToken {
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "Token has been expired or revoked."})
		return
	}
	reply(w, http.StatusOK, object{"access_token": Token, "token_type": "Bearer", "expires_in": 3599})
}

// authorised runs serve with c.mu held.
func (c *Cloud) authorised(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			fail(w, http.StatusUnauthorized, "", "Request had invalid authentication credentials.")
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.quota = r.Header.Get("X-Goog-User-Project")
		serve(w, r)
	}
}

func (c *Cloud) listClusters(w http.ResponseWriter, r *http.Request) {
	p := c.projects[r.PathValue("project")]
	if p == nil {
		// Google does not tell a missing project from a closed one.
		fail(w, http.StatusForbidden, "", `Required "container.clusters.list" permission(s).`)
		return
	}
	if status := p.Status; status != 0 {
		if p.Times--; p.Times == 0 {
			p.Status = 0
		}
		fail(w, status, p.Reason, "The stand-in was told to fail.")
		return
	}
	// The API leaves empty lists out.
	answer := object{}
	var clusters []object
	for _, k := range c.clusters[p.ID] {
		clusters = append(clusters, k.object())
		answer["clusters"] = clusters
	}
	if len(p.MissingZones) > 0 {
		answer["missingZones"] = p.MissingZones
	}
	reply(w, http.StatusOK, answer)
}

func (k Cluster) object() object {
	return object{
		"name": k.Name, "location": k.Location, "status": k.Status, "endpoint": k.Endpoint,
		"currentMasterVersion": "1.34.1-gke.100", "resourceLabels": k.Labels,
		"masterAuth": object{"clusterCaCertificate": standin.CA()},
		"controlPlaneEndpointsConfig": object{
			"dnsEndpointConfig": object{"endpoint": k.DNSEndpoint, "allowExternalTraffic": !k.DNSClosed},
			"ipEndpointsConfig": object{"enabled": !k.IPEndpointsOff, "publicEndpoint": k.Endpoint, "privateEndpoint": k.PrivateEndpoint},
		},
	}
}

func (p *Project) object() object {
	return object{"projectId": p.ID, "projectNumber": p.Number, "lifecycleState": "ACTIVE"}
}

func (c *Cloud) listProjects(w http.ResponseWriter, r *http.Request) {
	ids := slices.Sorted(maps.Keys(c.projects))
	start, _ := strconv.Atoi(r.FormValue("pageToken"))
	answer := object{}
	if start+pageSize < len(ids) {
		ids, answer["nextPageToken"] = ids[:start+pageSize], strconv.Itoa(start+pageSize)
	}
	var projects []object
	for _, id := range ids[min(start, len(ids)):] {
		projects = append(projects, c.projects[id].object())
	}
	answer["projects"] = projects
	reply(w, http.StatusOK, answer)
}

func (c *Cloud) getProject(w http.ResponseWriter, r *http.Request) {
	for _, p := range c.projects {
		if p.Number == r.PathValue("project") {
			reply(w, http.StatusOK, p.object())
			return
		}
	}
	fail(w, http.StatusForbidden, "", "The caller does not have permission")
}
