package tunnel

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/tunnel/live"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/route"
)

// A Status describes one tunnel.
type Status struct {
	route.Route
	State live.State `json:"state"`
	Since time.Time  `json:"since,omitzero"`
	PID   int        `json:"pid,omitempty"`
	// Error says why a tunnel that is down could not be opened.
	Error string `json:"error,omitempty"`
	// Contexts are those that use it, where they were asked for.
	Contexts []string `json:"contexts,omitempty"`
}

// Running returns this user's tunnels that have a process. It reads only their
// records: no kubeconfig, and no network.
func Running() []Status {
	entries, _ := os.ReadDir(live.Folder()) // no folder, no tunnels
	var all []Status
	for _, entry := range entries {
		port, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json"))
		if err != nil {
			continue
		}
		if r := live.Current(port); r.State != live.Closed {
			all = append(all, Status{Route: r.Route, State: r.State, Since: r.Since, PID: r.PID, Error: r.Error})
		}
	}
	return all
}

// List returns the running tunnels with their contexts, and then the closed ones of config.
func List(config *api.Config) []Status {
	all := Running()
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		t := Of(config, name)
		if t == nil {
			continue
		}
		at := slices.IndexFunc(all, func(s Status) bool { return s.Route == t.Route })
		if at < 0 {
			at, all = len(all), append(all, Status{Route: t.Route, State: live.Closed})
		}
		all[at].Contexts = append(all[at].Contexts, name)
	}
	return all
}

// Of returns a context's tunnel, or nil.
func Of(config *api.Config, context string) *kubeconfig.Tunnel {
	c := config.Contexts[context]
	if c == nil {
		return nil
	}
	return kubeconfig.TunnelOf(config.AuthInfos[c.AuthInfo])
}

// RequestFor returns what a context's plugin would ask for, if it has a tunnel.
func RequestFor(config *api.Config, context string) (Request, bool) {
	if Of(config, context) == nil {
		return Request{}, false
	}
	plugin := config.AuthInfos[config.Contexts[context].AuthInfo].Exec
	call, _ := route.Parse(plugin.Args) // Of has read them
	r := Request{Call: call}
	for _, v := range plugin.Env {
		r.Env = append(r.Env, v.Name+"="+v.Value)
	}
	return r, true
}
