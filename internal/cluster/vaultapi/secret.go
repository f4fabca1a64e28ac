package vaultapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/contexts"
	"kcm/internal/host/credplugin"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/merge"
)

// A Reference leads to the credential of one context in one secret.
type Reference struct {
	Server
	Path, Field, Context string
	// Cluster is the API server that the credential is wanted for.
	Cluster string
}

// Target describes the cluster, as its context does.
func (r Reference) Target() merge.Context {
	return merge.Context{Provider: "vault", ID: r.ID(r.Path) + "#" + r.Context, Server: r.Cluster}
}

// Args returns the command line of "kcm token vault".
func (r Reference) Args() []string {
	args := []string{"token", "vault"}
	for _, flag := range [][2]string{
		{"--address", r.Address}, {"--vault-namespace", strings.Trim(r.Namespace, "/")}, {"--ca-cert", r.CACert},
		{"--path", r.Path}, {"--field", r.Field}, {"--context", r.Context}, {"--server", r.Cluster},
	} {
		if flag[1] != "" {
			args = append(args, flag[0], flag[1])
		}
	}
	return args
}

// Fetch returns the credential of the context: a token, a client certificate or both.
func (r Reference) Fetch(ctx context.Context) (none credplugin.Credential, err error) {
	const resync = `run "kcm sync vault" again`
	e, err := r.Open(ctx, r.Path)
	if err != nil {
		return none, err
	}
	defer e.Close()
	content, err := e.Read(ctx, r.Path)
	if err != nil {
		return none, fmt.Errorf("cannot read %s: %w", r.Path, err)
	}
	if content[r.Field] == nil {
		return none, hint.With(fmt.Errorf("%s is gone, or has no field %q", r.Path, r.Field), resync)
	}
	parts, err := Parse(r.Path, content[r.Field])
	if err != nil {
		return none, err
	}
	if parts[r.Context] == nil {
		return none, hint.With(fmt.Errorf("%s no longer has context %q", r.Path, r.Context), resync)
	}
	entry, err := contexts.Entry(parts[r.Context], r.Context)
	if err != nil {
		return none, err
	}
	// The old address may belong to someone else by now.
	if !kubeconfig.SameServer(entry.Cluster.Server, r.Cluster) {
		return none, hint.With(fmt.Errorf("%s is now for %s", r.Path, secret.URL(entry.Cluster.Server)), resync)
	}
	if !CanBeFetched(&entry.User) {
		return none, hint.With(fmt.Errorf("%s no longer holds a token or a client certificate", r.Path), resync)
	}
	u := entry.User
	return credplugin.Credential{Token: u.Token, Cert: string(u.ClientCertificateData), Key: string(u.ClientKeyData)}, nil
}

// Parse reads a field that holds a kubeconfig: as text, in base64, or as a JSON object.
// It returns the kubeconfig of each context.
func Parse(path string, field json.RawMessage) (map[string]*api.Config, error) {
	data := []byte(field)
	var text string
	if json.Unmarshal(field, &text) == nil {
		data = []byte(text)
		// A kubeconfig has colons, so it never passes for base64.
		if decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err == nil {
			data = decoded
		}
	}
	return contexts.ReadRemote(path, data)
}

// CanBeFetched reports whether an exec plugin can hand kubectl a user's credential.
func CanBeFetched(u *api.AuthInfo) bool {
	return u.Token != "" || len(u.ClientCertificateData) > 0 && len(u.ClientKeyData) > 0
}
