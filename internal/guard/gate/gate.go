// Package gate is the loopback HTTPS proxy that enforces the guard.
//
// A pin holds a [Route] in place of a guarded context: its server is the gate, and
// its user is a plugin with the real entries, sealed. The plugin runs in the
// client's own environment and terminal. It gets the real credential as kubectl
// would, starts the gate if need be, and returns a local token: the credential and
// the route's limits, sealed again. The gate opens that token at each request,
// decides, and forwards.
//
// So the gate keeps no sessions, and a token outlasts the gate that it was made
// for. Only a process that can read this user's key can make or open one.
package gate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/text/hint"
)

const (
	// prefixStart begins the path of a route's server.
	prefixStart = "/kcm-gate-"
	// execExtension is the part of a cluster entry that its plugin is given.
	execExtension = "client.authentication.k8s.io/exec"
)

// Limits say what may pass to one context.
type Limits struct {
	Context string `json:"context"`
	// Cluster is the key under which the cluster is unlocked.
	Cluster string          `json:"cluster"`
	Access  settings.Access `json:"access,omitempty"`
	// ReadOnly and HideSecrets were asked for by flag, and no unlock lifts them.
	ReadOnly    bool `json:"readOnly,omitempty"`
	HideSecrets bool `json:"hideSecrets,omitempty"`
}

// prefix returns the path of the cluster's address at the gate. Each cluster needs
// its own, because kubectl caches discovery by address.
func (l Limits) prefix() string { return prefixStart + kubeconfig.Hash([]byte(l.Cluster))[:12] }

// A route is what a pin tells the plugin.
type route struct {
	Limits
	Port       int             `json:"port"`
	Server     api.Cluster     `json:"server"`
	User       api.AuthInfo    `json:"user"`
	PluginData json.RawMessage `json:"pluginData,omitempty"`
}

// Route returns the entries that lead through the gate to a real cluster and user,
// whose paths must be absolute. program is kcm's path, and pin is given to the plugin.
func (id *Identity) Route(limits Limits, cluster *api.Cluster, user *api.AuthInfo, program, pin string) (*api.Cluster, *api.AuthInfo) {
	r := route{Limits: limits, Port: id.Port}
	if cluster != nil {
		r.Server = *cluster
	}
	if user != nil {
		r.User = *user
	}
	if data, ok := r.Server.Extensions[execExtension].(*runtime.Unknown); ok && json.Valid(data.Raw) {
		r.PluginData = data.Raw
	}
	r.Server.Extensions, r.User.Extensions = nil, nil
	moveAuthority(&r.Server)

	server := &api.Cluster{
		Server:               fmt.Sprintf("https://%s%s", address(id.Port), limits.prefix()),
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
	if saved, _ := os.ReadFile(path); bytes.Equal(saved, data) || xdg.SaveCache(path, data) == nil {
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
		Clusters:  map[string]*api.Cluster{r.Context: &r.Server},
		AuthInfos: map[string]*api.AuthInfo{r.Context: &r.User},
		Contexts:  map[string]*api.Context{r.Context: {Cluster: r.Context, AuthInfo: r.Context}},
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
		if isLocalUser(user) && !isLocalUser(before.AuthInfos[name]) {
			return refusal("user", name)
		}
	}
	return nil
}

func isLocalUser(user *api.AuthInfo) bool {
	if user == nil {
		return false
	}
	return strings.HasPrefix(user.Token, string(ticketLabel)) || user.Exec != nil && slices.Contains(user.Exec.Args, ready.Command)
}

// IsAddress reports whether a server is one that [Identity.Route] returns.
func IsAddress(server string) bool {
	return strings.HasPrefix(server, "https://127.0.0.1:") && strings.Contains(server, prefixStart)
}
