// Package namespaces caches each cluster's namespaces, for the picker and for
// completion.
package namespaces

import (
	"context"
	"path/filepath"
	"slices"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

type cache struct {
	Names []string `json:"names"`
}

var format = stored.Format[cache]{Version: 1}

func path(c merge.Context) string {
	return filepath.Join(xdg.Cache(), "namespaces", kubeconfig.Hash([]byte(c.Server+"\n"+c.Cluster+"\n"+c.User)))
}

// Cached returns the namespaces that a context last had, or nil.
func Cached(c merge.Context) []string {
	saved, _ := format.Read(path(c))
	return saved.Names
}

// Known is [Cached], or without a cache the few that can be taken for granted.
func Known(c merge.Context) []string {
	if names := Cached(c); len(names) > 0 {
		return names
	}
	names := []string{"default", "kube-system"}
	if c.Namespace != "" && !slices.Contains(names, c.Namespace) {
		names = append(names, c.Namespace)
	}
	return names
}

// Refresh asks the cluster, and keeps the answer.
func Refresh(ctx context.Context, client *kubeapi.Client, c merge.Context) ([]string, error) {
	names, err := client.Namespaces(ctx)
	if err != nil {
		return nil, err
	}
	_ = format.SaveUnflushed(path(c), cache{names}) // without a cache, kcm is only slower
	return names, nil
}
