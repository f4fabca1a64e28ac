package providers_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/merge"
	"kcm/providers"
)

// An inventory is a provider that knows the servers of a lab, by name.
type inventory map[string]string

func (i inventory) Discover(_ context.Context, found func(merge.Listing)) error {
	l := merge.Listing{Provider: "lab", Scope: "basement", Complete: true}
	for _, name := range slices.Sorted(maps.Keys(i)) {
		l.Clusters = append(l.Clusters, merge.Cluster{
			ID:      "lab:basement/" + name,
			Name:    name,
			Cluster: api.Cluster{Server: i[name]},
			User:    api.AuthInfo{Token: "lab-token"},
		})
	}
	found(l)
	return nil
}

// This syncs a provider twice into a kubeconfig in memory. Package store applies
// the same plans to files.
func Example() {
	files := []merge.File{{Path: "config", Missing: true}}
	for _, lab := range []inventory{
		{"blue": "https://192.0.2.1", "green": "https://192.0.2.2"},
		{"green": "https://192.0.2.3"},
	} {
		listings, err := providers.Collect(context.Background(), lab)
		if err != nil {
			log.Fatal(err)
		}
		plan := merge.NewPlan(files)
		if err := plan.Sync(files, merge.Batch{Listings: listings, Prune: true}); err != nil {
			log.Fatal(err)
		}
		for _, change := range plan.Changes() {
			fmt.Println(change.Action, change.Context)
		}
		writes, err := plan.Writes()
		if err != nil {
			log.Fatal(err)
		}
		for _, w := range writes {
			files[0] = merge.File{Path: w.Path, Data: w.New}
		}
	}
	// Output:
	// added blue
	// added green
	// removed blue
	// updated green
}
