package change

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kcm/internal/text"
)

// countLimit is how long a person waits for the size of a deletion.
const countLimit = 10 * time.Second

// Contents are the objects that go with a namespace, a CRD or a collection.
type Contents struct {
	// Loose are those that no other object owns, as far as the first page of each list shows.
	Loose []Ref
	// Counts are by resource.
	Counts map[string]int
	// Incomplete says that some could not be counted.
	Incomplete bool
}

// ContentsOf returns what goes with an object or a collection when it is deleted, or nil if
// it holds nothing. query is that of a collection's deletion.
func (api API) ContentsOf(ctx context.Context, ref Ref, o Object, query string) *Contents {
	ctx, cancel := context.WithTimeout(ctx, countLimit)
	defer cancel()
	c := &Contents{Counts: map[string]int{}}
	var collections []Ref
	switch {
	case ref.Name == "":
		collections = []Ref{ref}
	case ref.Is("namespaces"):
		collections, c.Incomplete = api.namespaced(ctx, ref.Name)
	case ref.Is("customresourcedefinitions.apiextensions.k8s.io"):
		for _, version := range o.List("spec", "versions") {
			if version["served"] == true {
				collections = []Ref{{Group: o.Text("spec", "group"), Version: version.Text("name"), Resource: o.Text("spec", "names", "plural")}}
			}
		}
	default:
		return nil
	}
	var (
		lists errgroup.Group
		mu    sync.Mutex
	)
	lists.SetLimit(16)
	for _, collection := range collections {
		lists.Go(func() error {
			page, ok := get[metav1.PartialObjectMetadataList](ctx, api, Request{Path: collection.Path(), Query: "limit=500&" + query, MetadataOnly: true})
			mu.Lock()
			defer mu.Unlock()
			c.add(collection, page, ok)
			return nil
		})
	}
	_ = lists.Wait() // none fails
	return c
}

func (c *Contents) add(collection Ref, page metav1.PartialObjectMetadataList, ok bool) {
	c.Incomplete = c.Incomplete || !ok || page.Continue != "" && page.RemainingItemCount == nil
	for _, item := range page.Items {
		ref := collection
		ref.Name, ref.Namespace = item.Name, item.Namespace
		// Every namespace has these two.
		if ref.Is("configmaps") && ref.Name == "kube-root-ca.crt" || ref.Is("serviceaccounts") && ref.Name == "default" {
			continue
		}
		if c.Counts[ref.Resource]++; len(item.OwnerReferences) == 0 && !ref.Is("endpoints") {
			c.Loose = append(c.Loose, ref)
		}
	}
	if page.RemainingItemCount != nil {
		c.Counts[collection.Resource] += int(*page.RemainingItemCount)
	}
}

// namespaced returns every collection of a namespace whose objects can be deleted, but for events.
func (api API) namespaced(ctx context.Context, namespace string) (all []Ref, incomplete bool) {
	groups, ok := get[metav1.APIGroupList](ctx, api, Request{Path: "/apis"})
	versions := []Ref{{Version: "v1"}}
	for _, group := range groups.Groups {
		versions = append(versions, Ref{Group: group.Name, Version: group.PreferredVersion.Version})
	}
	lists, answered := make([]metav1.APIResourceList, len(versions)), make([]bool, len(versions))
	var calls errgroup.Group
	calls.SetLimit(16)
	for i, version := range versions {
		calls.Go(func() error {
			lists[i], answered[i] = get[metav1.APIResourceList](ctx, api, Request{Path: version.Path()})
			return nil
		})
	}
	_ = calls.Wait() // none fails
	for i, list := range lists {
		for _, r := range list.APIResources {
			if r.Namespaced && r.Name != "events" && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
				all = append(all, Ref{Group: versions[i].Group, Version: versions[i].Version, Namespace: namespace, Resource: r.Name})
			}
		}
	}
	return all, !ok || slices.Contains(answered, false)
}

func get[T any](ctx context.Context, api API, r Request) (value T, ok bool) {
	r.Method = http.MethodGet
	reply, err := api(ctx, r)
	return value, err == nil && reply.OK() && json.Unmarshal(reply.Body, &value) == nil
}

// String says how much there is, as in "14 objects: 9 pods, 3 secrets, 2 deployments".
func (c *Contents) String() string {
	resources := slices.SortedFunc(maps.Keys(c.Counts), func(a, b string) int { return cmp.Or(c.Counts[b]-c.Counts[a], strings.Compare(a, b)) })
	total := 0
	var parts []string
	for _, resource := range resources {
		n := c.Counts[resource]
		if total += n; n == 1 {
			resource = singular(resource)
		}
		parts = append(parts, strconv.Itoa(n)+" "+resource)
	}
	described := text.Count(total, "object")
	if c.Incomplete {
		described = "at least " + described
	}
	return text.Safe(strings.TrimSuffix(described+": "+text.List(parts, 6), ": "))
}
