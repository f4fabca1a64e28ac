package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// A Status is how far a connection got.
type Status string

// The statuses.
const (
	OK           Status = "ok"
	Unreachable  Status = "unreachable"
	Untrusted    Status = "untrusted"
	Unauthorised Status = "unauthorised"
	// PluginFailed means that the credential plugin gave no credential.
	PluginFailed Status = "plugin-failed"
	// Unusable means that the context's own settings rule out a connection.
	Unusable Status = "unusable"
	// Skipped means that only kubectl can log in this way.
	Skipped Status = "skipped"
)

// A Connection is the result of trying one context.
type Connection struct {
	Context string `json:"context"`
	Status  Status `json:"status"`
	// Version is the server's, if it told.
	Version string `json:"version,omitempty"`
	Message string `json:"message,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// Failed reports whether the context was tried and does not work.
func (c Connection) Failed() bool { return c.Status != OK && c.Status != Skipped }

const (
	maxConnections = 64
	// The plugins of the cloud CLIs take so much CPU that more of them at once
	// would run out of time for no fault of their own.
	maxPlugins = 8
)

// A route is the names of a cluster and a user, which several contexts may share.
type route struct{ cluster, user string }

// Online tries every context of a config with absolute paths, in parallel, and
// returns the results by name. It runs their credential plugins, without a
// terminal. Each context has the time limit to itself.
func Online(ctx context.Context, config *api.Config, timeout time.Duration) ([]Connection, error) {
	var (
		names       = slices.DeleteFunc(slices.Sorted(maps.Keys(config.Contexts)), func(name string) bool { return name == "" })
		results     = make([]Connection, len(names))
		probes      = map[route]func() Connection{}
		connections = make(chan struct{}, maxConnections)
		plugins     = make(chan struct{}, maxPlugins)
		running     sync.WaitGroup
	)
	for i, name := range names {
		c := config.Contexts[name]
		r := route{c.Cluster, c.AuthInfo}
		if probes[r] == nil {
			turn := connections
			if u := config.AuthInfos[c.AuthInfo]; u != nil && u.Exec != nil && !kubeconfig.IsKcm(u.Exec.Command) {
				turn = plugins
			}
			probes[r] = sync.OnceValue(func() Connection {
				turn <- struct{}{}
				defer func() { <-turn }()
				return connect(ctx, config.Clusters[r.cluster], config.AuthInfos[r.user], r.user != "", timeout)
			})
		}
		probe := probes[r]
		running.Go(func() {
			results[i] = probe()
			results[i].Context = name
		})
	}
	running.Wait()
	return results, ctx.Err()
}

func connect(ctx context.Context, cluster *api.Cluster, user *api.AuthInfo, needsUser bool, timeout time.Duration) Connection {
	unusable := Connection{Status: Unusable, Message: "kubectl would refuse its settings", Remedy: "correct what doctor found in its entries"}
	switch {
	case ctx.Err() != nil || cluster == nil || needsUser && user == nil:
		return unusable
	case user == nil:
		user = &api.AuthInfo{}
	case user.AuthProvider != nil:
		return Connection{Status: Skipped, Message: "kcm does not run auth-providers", Remedy: `try it with "kubectl --context NAME version"`}
	}
	const name = "probe"
	client, err := kubeapi.Connect(&api.Config{
		Clusters:  map[string]*api.Cluster{name: cluster},
		AuthInfos: map[string]*api.AuthInfo{name: user},
		Contexts:  map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
	}, name)
	if err != nil {
		return unusable
	}
	client.Timeout = timeout
	version, err := client.Probe(ctx)
	if err == nil {
		return Connection{Status: OK, Version: version}
	}
	c := Connection{Status: Unreachable, Version: version, Message: err.Error(), Remedy: hint.Of(err)}
	switch {
	case errors.Is(err, kubeapi.ErrConfig):
		c.Status, c.Message, c.Remedy = Unusable, secret.Text(c.Message), unusable.Remedy
	case errors.Is(err, kubeapi.ErrPlugin):
		c.Status = PluginFailed
	case errors.Is(err, kubeapi.ErrUntrusted):
		c.Status = Untrusted
	case errors.Is(err, kubeapi.ErrUnauthorised):
		c.Status = Unauthorised
	}
	return c
}
