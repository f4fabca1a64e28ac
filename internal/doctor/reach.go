package doctor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"
)

// maxReaches is high because a server that is down holds its turn until the limit.
const maxReaches = 1024

// Reach asks the clusters of the named contexts for their versions, all within one
// time limit, and returns the results in the order of names. Most servers tell
// anyone their version, so it runs a credential plugin only where it must. [OK]
// therefore says nothing of the login; [Online] checks that.
func Reach(ctx context.Context, config *api.Config, names []string, limit time.Duration) ([]Connection, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r := &reacher{
		ctx: limited, config: config, limit: limit, tried: map[route]func() Connection{},
		connections: make(chan struct{}, maxReaches), plugins: make(chan struct{}, maxPlugins),
	}
	results := make([]Connection, len(names))
	var running sync.WaitGroup
	for i, name := range names {
		running.Go(func() {
			results[i] = r.reach(config.Contexts[name])
			results[i].Context = name
		})
	}
	running.Wait()
	return results, ctx.Err()
}

type reacher struct {
	ctx    context.Context
	config *api.Config
	limit  time.Duration
	// connections and plugins each hold a token for every try of that kind that is running.
	connections, plugins chan struct{}

	mu    sync.Mutex
	tried map[route]func() Connection
}

func (r *reacher) reach(c *api.Context) Connection {
	if c == nil {
		return Connection{Status: Unusable, Message: "the context is gone"}
	}
	user := r.config.AuthInfos[c.AuthInfo]
	if user == nil || user.Exec == nil && user.AuthProvider == nil {
		return r.try(route{c.Cluster, c.AuthInfo}, r.connections)
	}
	anonymous := r.try(route{cluster: c.Cluster}, r.connections)
	// A tunnel is a proxy that the credential plugin starts.
	cluster := r.config.Clusters[c.Cluster]
	mayNeedTunnel := anonymous.Status == Unreachable && cluster.ProxyURL != "" && r.ctx.Err() == nil
	if anonymous.Status != Unauthorised && !mayNeedTunnel {
		return anonymous
	}
	return r.try(route{c.Cluster, c.AuthInfo}, r.plugins)
}

// try connects once for all the contexts that share a route.
func (r *reacher) try(to route, turns chan struct{}) Connection {
	r.mu.Lock()
	once := r.tried[to]
	if once == nil {
		once = sync.OnceValue(func() Connection { return r.connect(to, turns) })
		r.tried[to] = once
	}
	r.mu.Unlock()
	return once()
}

func (r *reacher) connect(to route, turns chan struct{}) Connection {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-r.ctx.Done():
	}
	if r.ctx.Err() != nil {
		return Connection{Status: Skipped, Message: fmt.Sprintf("its turn did not come within %v", r.limit), Remedy: "raise --timeout"}
	}
	c := connect(r.ctx, r.config.Clusters[to.cluster], r.config.AuthInfos[to.user], to.user != "", r.limit)
	if c.Version != "" {
		return Connection{Status: OK, Version: c.Version}
	}
	return c
}
