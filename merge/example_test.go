package merge_test

import (
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/merge"
)

// A sync adds what a provider found, and a switch then changes one line.
func Example() {
	files := []merge.File{{Path: "config", Data: []byte(`# mine
current-context: home # the safe default
contexts:
- name: home
  context: {cluster: home}
clusters:
- name: home
  cluster: {server: "https://home.example"}
`)}}
	listing := merge.Listing{Provider: "inventory", Scope: "office", Complete: true, Clusters: []merge.Cluster{{
		ID: "office/lab", Name: "lab",
		Cluster: api.Cluster{Server: "https://lab.example"},
		User:    api.AuthInfo{TokenFile: "/run/lab/token"},
	}}}

	plan := merge.NewPlan(files)
	if err := plan.Sync(files, merge.Batch{Listings: []merge.Listing{listing}}); err != nil {
		log.Fatal(err)
	}
	writes, err := plan.Writes()
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes() {
		fmt.Println(change.Action, change.Context)
	}

	plan = merge.NewPlan([]merge.File{{Path: "config", Data: writes[0].New}})
	if err := plan.Use("lab"); err != nil {
		log.Fatal(err)
	}
	if writes, err = plan.Writes(); err != nil {
		log.Fatal(err)
	}
	fmt.Print(writes[0].Diff())
	// Output:
	// added lab
	// --- config
	// +++ config
	// @@ -1,5 +1,5 @@
	//  # mine
	// -current-context: home # the safe default
	// +current-context: lab # the safe default
	//  contexts:
	//  - name: home
	//    context: {cluster: home}
}
