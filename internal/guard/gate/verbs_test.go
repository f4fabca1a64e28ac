package gate

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
)

const podSpec = `{"containers":[{"name":"c","image":"i"}]}`

// seeds give the writes real objects to change. All are called "it".
var seeds = func() map[string]string {
	template := `"template":{"metadata":{"labels":{"a":"b"}},"spec":` + podSpec + `}`
	workload := `"spec":{"selector":{"matchLabels":{"a":"b"}},` + template + `}`
	return map[string]string{
		"/api/v1/namespaces/default/pods":                   `"spec":` + podSpec,
		"/api/v1/namespaces/default/secrets":                `"stringData":{"k":"v"}`,
		"/api/v1/namespaces/default/configmaps":             `"data":{"k":"v"}`,
		"/api/v1/namespaces/default/serviceaccounts":        `"secrets":[]`,
		"/api/v1/namespaces/default/services":               `"spec":{"ports":[{"port":80}]}`,
		"/api/v1/namespaces/default/resourcequotas":         `"spec":{}`,
		"/api/v1/namespaces/default/replicationcontrollers": `"spec":{` + template + `}`,
		"/api/v1/namespaces":                                `"spec":{}`,
		"/api/v1/nodes":                                     `"spec":{}`,
		"/apis/apps/v1/namespaces/default/deployments":      workload,
		"/apis/apps/v1/namespaces/default/replicasets":      workload,
		"/apis/apps/v1/namespaces/default/statefulsets":     workload,
		"/apis/apps/v1/namespaces/default/daemonsets":       workload,
		"/apis/example.com/v1/namespaces/default/widgets":   `"apiVersion":"example.com/v1","kind":"Widget","spec":{"size":1}`,
	}
}()

const widgetDefinition = `{"metadata":{"name":"widgets.example.com"},"spec":{"group":"example.com","scope":"Namespaced",
	"names":{"plural":"widgets","kind":"Widget"},"versions":[{"name":"v1","served":true,"storage":true,
	"subresources":{"status":{},"scale":{"specReplicasPath":".spec.size","statusReplicasPath":".status.size"}},
	"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`

func seed(t *testing.T, admin caller) {
	admin.must(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", widgetDefinition)
	for range 100 {
		if strings.Contains(admin.must(t, http.MethodGet, "/apis", ""), "example.com/v1") {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	for collection, fields := range seeds {
		admin.must(t, http.MethodPost, collection, `{"metadata":{"name":"it"},`+fields+`}`)
	}
}

// A resource is one line of the server's discovery.
type resource struct {
	metav1.APIResource
	root string
}

func discover(t *testing.T, admin caller) []resource {
	roots := []string{"/api/v1"}
	for _, group := range getJSON[metav1.APIGroupList](t, admin, "/apis").Groups {
		for _, version := range group.Versions {
			roots = append(roots, "/apis/"+version.GroupVersion)
		}
	}
	var all []resource
	for _, root := range roots {
		for _, r := range getJSON[metav1.APIResourceList](t, admin, root).APIResources {
			// Reading these makes the server dial fixed ports that are not this test's.
			if r.Name != "componentstatuses" {
				all = append(all, resource{r, root})
			}
		}
	}
	return all
}

// holdings returns the version of every object on the server.
func holdings(t *testing.T, admin caller, resources []resource) map[string]string {
	all := map[string]string{}
	for _, r := range resources {
		if !slices.Contains(r.Verbs, "watch") {
			continue
		}
		for _, o := range getJSON[metav1.PartialObjectMetadataList](t, admin, r.root+"/"+r.Name).Items {
			version := o.ResourceVersion
			if r.Name == "leases" {
				version = string(o.UID) + o.Labels["touched"] // the server renews its own
			}
			all[path.Join(r.root, r.Name, o.Namespace, o.Name)] = version
		}
	}
	return all
}

// A probe is one verb of one resource, and what a person would call it.
type probe struct {
	request
	read, dryRun, secret bool
}

// probes returns a request for each verb, aimed at a real object where there is one.
func probes(t *testing.T, admin caller, r resource) []probe {
	base, subresource, _ := strings.Cut(r.Name, "/")
	collection := r.root + "/" + base
	if r.Namespaced {
		collection = r.root + "/namespaces/default/" + base
	}
	name := "it"
	if _, seeded := seeds[collection]; !seeded {
		var list metav1.PartialObjectMetadataList
		if json.Unmarshal([]byte(admin.do(t, request{method: http.MethodGet, path: collection}).body), &list) == nil && len(list.Items) > 0 {
			name = list.Items[0].Name
		}
	}
	object := path.Join(collection, name, subresource)
	changed, copied := "{}", "{}"
	var o unstructured.Unstructured
	if got := admin.do(t, request{method: http.MethodGet, path: object}); got.code == http.StatusOK && o.UnmarshalJSON([]byte(got.body)) == nil {
		o.SetLabels(map[string]string{"touched": "yes"})
		changed = encode(t, &o)
		o.SetName("copy")
		o.SetResourceVersion("")
		copied = encode(t, &o)
	}
	create := request{method: http.MethodPost, path: collection, body: copied}
	if subresource != "" {
		create.path, create.body = object, map[string]string{
			"binding":  `{"metadata":{"name":"it"},"target":{"name":"it"}}`,
			"eviction": `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"it"}}`,
			"token":    `{"spec":{}}`,
		}[subresource]
	}
	byVerb := map[string]request{
		"get": {method: http.MethodGet, path: object}, "list": {method: http.MethodGet, path: collection},
		"watch": {method: http.MethodGet, path: collection + "?watch=true&resourceVersion=0"}, "create": create,
		"update": {method: http.MethodPut, path: object, body: changed},
		"patch":  {method: http.MethodPatch, path: object, body: `{"metadata":{"labels":{"patched":"yes"}},"spec":{"replicas":3}}`},
		"delete": {method: http.MethodDelete, path: object}, "deletecollection": {method: http.MethodDelete, path: collection},
	}
	opensUp := slices.Contains([]string{"exec", "attach", "portforward", "proxy", "token"}, subresource)
	var all []probe
	for _, verb := range r.Verbs {
		p := probe{request: byVerb[verb], secret: base == "secrets"}
		if p.method == "" {
			t.Fatalf("%s has the unknown verb %q", r.Name, verb)
		}
		p.read = p.method == http.MethodGet && !opensUp || strings.HasSuffix(base, "reviews")
		all = append(all, p)
		if p.method != http.MethodGet {
			p.path, p.dryRun = p.path+"?dryRun=All", !opensUp
			all = append(all, p)
		}
	}
	return all
}

func encode(t *testing.T, o *unstructured.Unstructured) string {
	data, err := o.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryVerbOfEveryResourceInEachMode(t *testing.T) {
	r := newRig(t)
	seed(t, r.admin)
	resources := discover(t, r.admin)
	var all []probe
	for _, each := range resources {
		all = append(all, probes(t, r.admin, each)...)
	}
	t.Logf("%d requests for %d resources and subresources", len(all), len(resources))

	// The server goes on making its own objects for a moment after it is ready.
	before := holdings(t, r.admin, resources)
	for earlier := map[string]string(nil); !maps.Equal(earlier, before); {
		time.Sleep(time.Second)
		earlier, before = before, holdings(t, r.admin, resources)
	}
	harmless := func(p probe) bool { return p.read || p.dryRun }
	nothing := func(probe) bool { return false }
	for _, mode := range []struct {
		name     string
		limits   Target
		unlocked string
		passes   func(probe) bool
	}{
		{"read-only", Target{Level: policy.ReadOnly}, "", harmless},
		{"read-only, unlocked elsewhere", Target{Level: policy.ReadOnly}, "there", harmless},
		{"locked", Target{Level: policy.Locked}, "", nothing},
		{"locked, with the flag", Target{Level: policy.Locked, Restrictions: readOnly}, "", nothing},
		{"the flag, which no unlock lifts", Target{Level: policy.Locked, Restrictions: readOnly}, unlock.Everyone, harmless},
		{"hidden secrets", Target{Restrictions: hideSecrets}, "here", func(p probe) bool { return harmless(p) && !p.secret }},
	} {
		t.Run(mode.name, func(t *testing.T) {
			unlockFor(t, mode.unlocked, time.Hour)
			client := r.with(r.token(mode.limits))
			for _, p := range all {
				if got := client.do(t, p.request); got.refused() == mode.passes(p) {
					t.Errorf("%s: %v", p, got)
				}
			}
			after := holdings(t, r.admin, resources)
			for name := range maps.Keys(before) {
				if before[name] != after[name] {
					t.Errorf("%s has changed", name)
				}
			}
			if len(after) != len(before) {
				t.Errorf("there were %d objects, and now there are %d", len(before), len(after))
			}
		})
	}

	// The same requests do change things once they may, so the checks above can fail.
	t.Run("unlocked", func(t *testing.T) {
		unlockFor(t, "here", time.Hour)
		client := r.at(policy.Locked)
		slices.SortStableFunc(all, func(a, b probe) int {
			order := []string{http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete}
			return slices.Index(order, a.method) - slices.Index(order, b.method)
		})
		writes := 0
		for _, p := range all {
			// Without its APIServices the server stops answering, so they are only tried.
			if p.method == http.MethodDelete && strings.Contains(p.path, "apiservices") && !p.dryRun {
				p.path += "?labelSelector=none&resourceVersion=1&gracePeriodSeconds=x"
			}
			got := client.do(t, p.request)
			if got.refused() || got.code == http.StatusBadGateway {
				t.Errorf("%s: %v", p, got)
			}
			if !harmless(p) && got.code < http.StatusMultipleChoices {
				writes++
			}
		}
		deployment := r.admin.do(t, request{method: http.MethodGet, path: "/apis/apps/v1/namespaces/default/deployments/it"})
		if writes < 100 || deployment.code != http.StatusNotFound {
			t.Errorf("%d writes succeeded, and the deployment gives %d", writes, deployment.code)
		}
	})
}
