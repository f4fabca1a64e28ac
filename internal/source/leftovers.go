package source

import (
	"fmt"
	"slices"
	"strings"

	"kcm/internal/aws/eksentry"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/merge"
)

// A cloudCluster is where a cloud lists a cluster.
type cloudCluster struct{ provider, scope, id string }

// leftovers names the contexts of other tools whose clusters the jobs proved gone.
// A sync never removes those.
func leftovers(jobs []*Job, known []merge.Context) []Note {
	whole, present, serving := map[[2]string]bool{}, map[string]bool{}, map[string]bool{}
	for _, j := range jobs {
		for _, l := range j.Listings {
			if j.Err == nil && l.Err == nil && l.Complete && !l.Secondhand {
				whole[[2]string{l.Provider, l.Scope}] = true
			}
			for _, c := range l.Clusters {
				present[c.ID], serving[kubeconfig.ServerKey(c.Cluster.Server)] = true, true
			}
			for _, skip := range l.Skipped {
				present[skip.ID] = true
			}
			for _, id := range l.Present {
				present[id] = true
			}
		}
	}
	// These clouds give each cluster a host name of its own. GKE's addresses are
	// used again, and a file or a plugin proves nothing about a cluster.
	byServer := map[string]cloudCluster{}
	for _, c := range known {
		if c.Provider == "eks" || c.Provider == "aks" {
			byServer[kubeconfig.ServerKey(c.Server)] = cloudCluster{c.Provider, c.Scope, c.ID}
		}
	}
	names := map[string][]string{}
	for _, c := range known {
		if c.Provider != "" || c.Server == "" || serving[kubeconfig.ServerKey(c.Server)] {
			continue
		}
		cluster, ok := byServer[kubeconfig.ServerKey(c.Server)]
		if !ok {
			cluster = namedCluster(c.Cluster)
		}
		if whole[[2]string{cluster.provider, cluster.scope}] && !present[cluster.id] {
			names[cluster.provider] = append(names[cluster.provider], c.Name)
		}
	}
	var notes []Note
	for _, provider := range []string{"eks", "gke", "aks"} {
		if gone := slices.Sorted(slices.Values(names[provider])); len(gone) > 0 {
			notes = append(notes, leftoverNote(provider, gone))
		}
	}
	return notes
}

func leftoverNote(provider string, contexts []string) Note {
	message := "another tool wrote this context, whose cluster no longer exists"
	if len(contexts) > 1 {
		message = fmt.Sprintf("other tools wrote these %d contexts, whose clusters no longer exist", len(contexts))
	}
	return Note{
		Provider: provider, Message: message + ": " + text.List(contexts, 10),
		Hint: "to remove what is left, run: " + text.Line(append([]string{"kcm", "rm"}, contexts...)),
	}
}

// namedCluster reads the name that the AWS CLI or gcloud gives a cluster entry. It
// returns the zero value for any other.
func namedCluster(entry string) cloudCluster {
	if arn, err := eksentry.ParseARN(entry); err == nil {
		return cloudCluster{"eks", arn.Scope(), entry}
	}
	if f := strings.Split(entry, "_"); len(f) == 4 && f[0] == "gke" {
		return cloudCluster{"gke", f[1], "//container.googleapis.com/projects/" + f[1] + "/locations/" + f[2] + "/clusters/" + f[3]}
	}
	return cloudCluster{}
}
