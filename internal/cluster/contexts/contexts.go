// Package contexts turns the contexts of a kubeconfig into clusters to merge.
package contexts

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
	"kcm/merge"
)

// Entry returns what a context points at. It has no ID or name yet.
func Entry(config *api.Config, name string) (merge.Cluster, error) {
	const remedy = "correct the kubeconfig that it comes from"
	context := config.Contexts[name]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	switch {
	case cluster == nil:
		return merge.Cluster{}, hint.With(fmt.Errorf("it names cluster %q, which is not in the same kubeconfig", context.Cluster), remedy)
	case cluster.Server == "":
		return merge.Cluster{}, hint.With(fmt.Errorf("its cluster %q has no server", context.Cluster), remedy)
	case user == nil && context.AuthInfo != "":
		return merge.Cluster{}, hint.With(fmt.Errorf("it names user %q, which is not in the same kubeconfig", context.AuthInfo), remedy)
	case user == nil:
		user = &api.AuthInfo{}
	}
	return merge.Cluster{Cluster: *cluster.DeepCopy(), User: *user.DeepCopy(), Namespace: context.Namespace}, nil
}

// AddTo puts each context into a listing, as a cluster or as a failed one. identify
// gives a context's ID and default name, and origin names the input in a warning.
func (in Input) AddTo(l *merge.Listing, origin string, identify func(context string) (id, name string)) {
	if in.glued {
		l.Complete = false
		l.Warning = origin + ` holds several kubeconfigs with no line "---" between them; all were read, and nothing is pruned`
	}
	for _, context := range slices.Sorted(maps.Keys(in.Parts)) {
		id, name := identify(context)
		entry, err := Entry(in.Parts[context], context)
		if err != nil {
			l.Skipped = append(l.Skipped, merge.Skip{ID: id, Name: name, Err: err})
			continue
		}
		entry.ID, entry.Name, entry.Facts = id, name, map[string]string{"cluster": context}
		l.Clusters = append(l.Clusters, entry)
	}
}
