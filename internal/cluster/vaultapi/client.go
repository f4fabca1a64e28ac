// Package vaultapi reads kubeconfigs from a key-value engine of Vault or OpenBao, with
// the login and the settings of their own commands.
package vaultapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"kcm/internal/cluster/rest"
	"kcm/internal/text/hint"
)

// An Engine is one mount of the key-value secrets engine.
type Engine struct {
	client *rest.Client
	login  rest.Login
	// Mount ends in a slash.
	Mount     string
	Versioned bool
}

// Close ends the connections to the server.
func (e *Engine) Close() { e.client.Close() }

// Open finds the engine that holds a path. The caller closes it.
func (s Server) Open(ctx context.Context, path string) (*Engine, error) {
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	token, noToken := s.token(ctx)
	if noToken != nil && !errors.Is(noToken, errNoToken) {
		return nil, noToken
	}
	// A Vault agent can be set to refuse requests without X-Vault-Request.
	e := &Engine{client: client, login: rest.Login{Token: token, Header: map[string]string{"X-Vault-Request": "true"}}}
	if token != "" {
		// An agent reads only this field, and only this one goes along with a redirect.
		e.login.Header["X-Vault-Token"] = token
	}
	if namespace := strings.Trim(s.Namespace, "/"); namespace != "" {
		e.login.Header["X-Vault-Namespace"] = namespace
	}
	if err := e.findMount(ctx, path); err != nil {
		client.Close()
		if noToken != nil && rest.Refusal(err).Status/100 == 4 {
			return nil, noToken
		}
		return nil, err
	}
	return e, nil
}

// findMount asks as the vault command does, which takes no right beyond one on the path.
func (e *Engine) findMount(ctx context.Context, path string) error {
	mount, err := get[struct {
		Path, Type string
		Options    struct{ Version string }
	}](ctx, e, "sys/internal/ui/mounts/"+path, false)
	if rest.Refusal(err).Status == http.StatusForbidden {
		return hint.With(err, "check the mount's name and your policy; if the token has expired, %s", howToLogIn)
	}
	if err != nil {
		return err
	}
	if mount == nil || mount.Type != "kv" && mount.Type != "generic" {
		err := fmt.Errorf("%s is not in a key-value secrets engine", path)
		return hint.With(err, `run "vault secrets list" to see the mounts`)
	}
	// The answer can begin with namespaces that the path leaves out.
	for e.Mount = mount.Path; e.Mount != "" && !strings.HasPrefix(path+"/", e.Mount); {
		_, e.Mount, _ = strings.Cut(e.Mount, "/")
	}
	if e.Mount == "" {
		return hint.With(fmt.Errorf("the server puts %s in mount %q", path, mount.Path), "check the path and the namespace")
	}
	e.Versioned = mount.Options.Version == "2"
	return nil
}

// apiPath puts a step after the mount, as version 2 of the engine wants.
func (e *Engine) apiPath(step, path string) string {
	if !e.Versioned {
		return path
	}
	return e.Mount + step + "/" + strings.TrimPrefix(path, e.Mount)
}

// List returns the keys in a folder. Those of folders end in a slash.
func (e *Engine) List(ctx context.Context, folder string) ([]string, error) {
	answer, err := get[struct{ Keys []string }](ctx, e, e.apiPath("metadata", folder+"/"), true)
	if err != nil || answer == nil {
		return nil, err
	}
	return answer.Keys, nil
}

// Fields are the content of a secret.
type Fields map[string]json.RawMessage

// Read returns nil for a secret that does not exist, or whose last version is deleted.
func (e *Engine) Read(ctx context.Context, path string) (Fields, error) {
	if e.Versioned {
		answer, err := get[struct{ Data Fields }](ctx, e, e.apiPath("data", path), false)
		if err != nil || answer == nil {
			return nil, err
		}
		return answer.Data, nil
	}
	answer, err := get[Fields](ctx, e, path, false)
	if err != nil || answer == nil {
		return nil, err
	}
	return *answer, nil
}

// get returns the "data" of an answer, or nil if Vault says that nothing is there.
func get[T any](ctx context.Context, e *Engine, path string, list bool) (*T, error) {
	query := map[string][]string{}
	if list {
		query["list"] = []string{"true"}
	}
	answer, err := rest.Call[struct{ Data *T }](ctx, e.client, e.login, http.MethodGet, e.client.URL("/v1/"+path, query))
	switch refusal := rest.Refusal(err); {
	case refusal.Status == http.StatusNotFound && saysAbsent(refusal.Body):
		return nil, nil
	case refusal.Status == http.StatusForbidden:
		return nil, hint.With(err, "check your policy; if the token has expired, %s", howToLogIn)
	case err != nil:
		return nil, err
	case answer.Data == nil:
		return nil, hint.With(fmt.Errorf("the answer for %s holds no data", path), "check that the address is Vault's")
	}
	return answer.Data, nil
}

// saysAbsent tells Vault's 404 for a missing or deleted secret from that for a
// missing mount, and from a proxy's.
func saysAbsent(body string) bool {
	var answer struct {
		Errors []string
		Data   struct{ Metadata *struct{} }
	}
	if json.Unmarshal([]byte(body), &answer) != nil {
		return false
	}
	return answer.Errors != nil && len(answer.Errors) == 0 || answer.Data.Metadata != nil
}
