package vault

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/contexts"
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
	return merge.Context{Provider: "vault", ID: r.id(r.Path) + "#" + r.Context, Server: r.Cluster}
}

// args returns the command line of "kcm token vault".
func (r Reference) args() []string {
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

// Fetch returns the user of the context, which has a token, a client certificate or both.
func (r Reference) Fetch(ctx context.Context) (*api.AuthInfo, error) {
	const resync = `run "kcm sync vault" again`
	e, err := r.open(ctx, r.Path)
	if err != nil {
		return nil, err
	}
	defer e.client.Close()
	content, err := e.read(ctx, r.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.Path, err)
	}
	if content[r.Field] == nil {
		return nil, hint.With(fmt.Errorf("%s is gone, or has no field %q", r.Path, r.Field), resync)
	}
	parts, err := parse(r.Path, content[r.Field])
	if err != nil {
		return nil, err
	}
	if parts[r.Context] == nil {
		return nil, hint.With(fmt.Errorf("%s no longer has context %q", r.Path, r.Context), resync)
	}
	entry, err := contexts.Entry(parts[r.Context], r.Context)
	if err != nil {
		return nil, err
	}
	// The old address may belong to someone else by now.
	if entry.Cluster.Server != r.Cluster {
		return nil, hint.With(fmt.Errorf("%s is now for %s", r.Path, secret.URL(entry.Cluster.Server)), resync)
	}
	if !canBeFetched(&entry.User) {
		return nil, hint.With(fmt.Errorf("%s no longer holds a token or a client certificate", r.Path), resync)
	}
	return &entry.User, nil
}

// parse reads a field that holds a kubeconfig: as text, in base64, or as a JSON object.
// It returns the kubeconfig of each context.
func parse(path string, field json.RawMessage) (map[string]*api.Config, error) {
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

// canBeFetched reports whether an exec plugin can hand kubectl a user's credential.
func canBeFetched(u *api.AuthInfo) bool {
	return u.Token != "" || len(u.ClientCertificateData) > 0 && len(u.ClientKeyData) > 0
}

// withoutCredential replaces an entry's credential by the command that fetches it.
// It fails for an entry that would still put a secret into the kubeconfig.
func withoutCredential(entry *merge.Cluster, fetch *api.ExecConfig) error {
	const remedy = "store a kubeconfig with a token or a client certificate"
	user := &entry.User
	for _, address := range []string{entry.Cluster.Server, entry.Cluster.ProxyURL} {
		if secret.URL(address) != address {
			return hint.With(errors.New("an address in it holds a password or a query"), "take that out of the stored kubeconfig")
		}
	}
	switch {
	case canBeFetched(user):
		*user = api.AuthInfo{
			Exec:        fetch,
			Impersonate: user.Impersonate, ImpersonateUID: user.ImpersonateUID,
			ImpersonateGroups: user.ImpersonateGroups, ImpersonateUserExtra: user.ImpersonateUserExtra,
		}
	case user.Password != "" || user.AuthProvider != nil || len(user.ClientKeyData) > 0:
		return hint.With(errors.New("its credential is of a kind that kubectl cannot take from a plugin"), remedy)
	case user.Exec != nil && holdsSecret(user.Exec):
		return hint.With(errors.New("its exec block seems to hold a secret, which would enter the kubeconfig"), remedy)
	}
	return nil
}

func holdsSecret(e *api.ExecConfig) bool {
	return secret.Command(e.Command) != e.Command || !slices.Equal(secret.Args(e.Args), e.Args) ||
		slices.ContainsFunc(e.Env, func(v api.ExecEnvVar) bool { return !secret.Harmless(v.Name) })
}
