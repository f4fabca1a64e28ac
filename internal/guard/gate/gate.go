// Package gate is the loopback HTTPS proxy that enforces the guard.
//
// In a pin, a guarded cluster has the gate's address, and its context has a user whose
// plugin holds a route: the real entries, sealed. The plugin runs in the client's own
// environment and terminal. It gets the real credential as kubectl would, starts the
// gate if need be, and returns a local token: the credential and what the pin may do,
// sealed again. The gate opens that token, asks package policy about each request, and
// forwards what may pass.
//
// So a token outlasts the gate that it was made for. Only a process that can read this
// user's key can make or open one.
package gate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
	"kcm/internal/host/bounded"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
)

const (
	// prefixStart begins the path of a route's server.
	prefixStart = "/kcm-gate-"
	// execExtension is the part of a cluster entry that its plugin is given.
	execExtension = "client.authentication.k8s.io/exec"
)

// A Target is the context that a route leads to, and what held for it when the route was made.
type Target struct {
	Context string `json:"context"`
	// Cluster is the key under which the cluster is unlocked.
	Cluster      string              `json:"cluster"`
	Identity     string              `json:"identity,omitempty"`
	Level        policy.Level        `json:"level,omitempty"`
	Restrictions policy.Restrictions `json:"restrictions,omitzero"`
}

// prefix returns the path of the server's address at the gate. Each server needs its
// own, because kubectl caches discovery by address.
func (t Target) prefix() string {
	return prefixStart + kubeconfig.Hash([]byte(guard.ServerIn(t.Cluster)))[:12]
}

// A route is what a pin tells the plugin.
type route struct {
	Target     Target          `json:"target"`
	Port       int             `json:"port"`
	Server     api.Cluster     `json:"server"`
	User       api.AuthInfo    `json:"user"`
	PluginData json.RawMessage `json:"pluginData,omitempty"`
}

// Route returns the entries that lead through the gate to a real cluster and user,
// whose paths must be absolute. program is kcm's path, and pin is given to the plugin.
func (id *Identity) Route(target Target, cluster *api.Cluster, user *api.AuthInfo, program, pin string) (*api.Cluster, *api.AuthInfo) {
	r := route{Target: target, Port: id.Port, Server: *cluster}
	if user != nil {
		r.User = *user
	}
	if data, ok := r.Server.Extensions[execExtension].(*runtime.Unknown); ok && json.Valid(data.Raw) {
		r.PluginData = data.Raw
	}
	r.Server.Extensions, r.User.Extensions = nil, nil
	moveAuthority(&r.Server)

	server := &api.Cluster{
		Server:               fmt.Sprintf("https://%s%s", address(id.Port), target.prefix()),
		Extensions:           cluster.Extensions,
		CertificateAuthority: authorityPath(),
	}
	plugin := &api.ExecConfig{
		// Every client that runs plugins knows v1beta1.
		APIVersion:      "client.authentication.k8s.io/v1beta1",
		Command:         program,
		Args:            []string{ready.Command, "credential", pin},
		Env:             []api.ExecEnvVar{{Name: ready.RouteVariable, Value: seal(id, routeLabel, r)}},
		InteractiveMode: api.IfAvailableExecInteractiveMode,
	}
	return server, &api.AuthInfo{Exec: plugin}
}

// moveAuthority puts a cluster's authority in a file, if it can. It is most of a route,
// and kubectl parses every route of a pin at each call.
func moveAuthority(cluster *api.Cluster) {
	data := cluster.CertificateAuthorityData
	if len(data) == 0 || cluster.CertificateAuthority != "" {
		return
	}
	path := filepath.Join(ready.Dir(), "clusters", kubeconfig.Hash(data)+".pem")
	if saved, _ := bounded.File(path); bytes.Equal(saved, data) || xdg.SaveCache(path, data) == nil {
		cluster.CertificateAuthority, cluster.CertificateAuthorityData = path, nil
	}
}

// config returns the real entries as a kubeconfig of one context.
func (r route) config() *api.Config {
	if r.PluginData != nil {
		data := &runtime.Unknown{Raw: r.PluginData, ContentType: runtime.ContentTypeJSON}
		r.Server.Extensions = map[string]runtime.Object{execExtension: data}
	}
	return &api.Config{
		Clusters:  map[string]*api.Cluster{r.Target.Context: &r.Server},
		AuthInfos: map[string]*api.AuthInfo{r.Target.Context: &r.User},
		Contexts:  map[string]*api.Context{r.Target.Context: {Cluster: r.Target.Context, AuthInfo: r.Target.Context}},
	}
}

func address(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// CheckAbsent fails if a config for a real file has an entry of a route, or a local
// token, that it did not have before.
func CheckAbsent(before, after *api.Config) error {
	refusal := func(kind, name string) error {
		err := fmt.Errorf("%s %q comes from a pin, and leads to the guard's gate", kind, name)
		return hint.With(err, `take the real entries from "kcm export" instead; if a pin was copied over your kubeconfig, run "kcm undo"`)
	}
	for name, cluster := range after.Clusters {
		if was := before.Clusters[name]; IsAddress(cluster.Server) && (was == nil || was.Server != cluster.Server) {
			return refusal("cluster", name)
		}
	}
	for name, user := range after.AuthInfos {
		if IsUser(user) && !IsUser(before.AuthInfos[name]) {
			return refusal("user", name)
		}
	}
	return nil
}

// IsUser reports whether a user is one that [Identity.Route] returns, or has a local token.
func IsUser(user *api.AuthInfo) bool {
	return user != nil && (isLocalToken(user.Token) || user.Exec != nil && slices.Contains(user.Exec.Args, ready.Command))
}

func isLocalToken(token string) bool {
	return strings.HasPrefix(token, "kcm-local-") || strings.HasPrefix(token, sandboxLabel)
}

// SameRoute reports whether two users have one route.
func SameRoute(a, b *api.AuthInfo) bool { return routeIn(a) != "" && routeIn(a) == routeIn(b) }

func routeIn(user *api.AuthInfo) string {
	if user != nil && user.Exec != nil {
		for _, v := range user.Exec.Env {
			if v.Name == ready.RouteVariable {
				return v.Value
			}
		}
	}
	return ""
}

// IsAuthority reports whether a cluster trusts the gate's authority, and nothing else.
func IsAuthority(c *api.Cluster) bool {
	if len(c.CertificateAuthorityData) == 0 {
		return c.CertificateAuthority == authorityPath()
	}
	authority, _ := bounded.File(authorityPath()) // without it, nothing is the gate's
	return bytes.Equal(c.CertificateAuthorityData, authority)
}

// IsAddress reports whether a server is one that [Identity.Route] returns.
func IsAddress(server string) bool {
	return strings.HasPrefix(server, "https://127.0.0.1:") && strings.Contains(server, prefixStart)
}
