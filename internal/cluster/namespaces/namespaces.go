// Package namespaces caches each cluster's namespaces, for the picker and for
// completion.
package namespaces

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

const version = 1

type cache struct {
	Version int      `json:"version"`
	Names   []string `json:"names"`
}

func path(c merge.Context) string {
	return filepath.Join(xdg.Cache(), "namespaces", kubeconfig.Hash([]byte(c.Server+"\n"+c.Cluster+"\n"+c.User)))
}

// Cached returns the namespaces that a context last had, or nil.
func Cached(c merge.Context) []string {
	var saved cache
	if data, err := os.ReadFile(path(c)); err != nil || json.Unmarshal(data, &saved) != nil || saved.Version != version {
		return nil
	}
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
	if data, err := json.Marshal(cache{version, names}); err == nil {
		_ = xdg.SaveCache(path(c), data) // without a cache, kcm is only slower
	}
	return names, nil
}
