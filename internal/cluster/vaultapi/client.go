// Package vaultapi reads kubeconfigs from a key-value engine of Vault or OpenBao, with
// the login and the settings of their own commands.
package vaultapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kcm/internal/cluster/rest"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

const (
	howToLogIn = `run "vault login" or "bao login", or set VAULT_TOKEN`
	// helperTimeout allows for a keychain that asks first.
	helperTimeout = time.Minute
)

// A Server is a Vault or OpenBao server.
type Server struct {
	Address string
	// Namespace is Vault's own, not that of Kubernetes.
	Namespace string
	// CACert is the absolute path of a file of certificate authorities.
	CACert string
}

// variable reads a setting as OpenBao does: its own name wins over Vault's.
func variable(name string) string { return cmp.Or(os.Getenv("BAO_"+name), os.Getenv("VAULT_"+name)) }

// WithDefaults fills in s from the variables of the vault and bao commands. Their
// namespace and authority count only if they are meant for the same server.
func (s Server) WithDefaults() (Server, error) {
	ambient := variable("ADDR")
	s.Address = strings.TrimRight(cmp.Or(s.Address, ambient), "/")
	if s.Address == "" {
		return s, hint.With(errors.New("no Vault server is named"), "set VAULT_ADDR or BAO_ADDR, or give --address")
	}
	if ambient == "" || kubeconfig.SameServer(ambient, s.Address) {
		s.Namespace, s.CACert = cmp.Or(s.Namespace, variable("NAMESPACE")), cmp.Or(s.CACert, variable("CACERT"))
	}
	if s.CACert == "" {
		return s, nil
	}
	var err error
	s.CACert, err = filepath.Abs(xdg.ExpandHome(s.CACert))
	return s, err
}

// Place is the server and its namespace, as scopes and IDs spell them.
func (s Server) Place() string {
	address, err := url.Parse(s.Address)
	if err != nil {
		return "" // Open reports it
	}
	return path.Join(strings.ToLower(strings.TrimSuffix(address.Host, ":443")), address.Path, s.Namespace)
}

// ID returns how the IDs of a secret's contexts begin.
func (s Server) ID(secret string) string { return "vault:" + s.Place() + "/" + secret }

// token finds the user's token. One in a variable goes only to the server that the
// variable beside it names.
func (s Server) token(ctx context.Context) (string, error) {
	for _, pair := range [][2]string{
		{os.Getenv("BAO_TOKEN"), variable("ADDR")},
		{os.Getenv("VAULT_TOKEN"), cmp.Or(os.Getenv("VAULT_ADDR"), variable("ADDR"))},
	} {
		if token, address := pair[0], pair[1]; token != "" && (address == "" || kubeconfig.SameServer(address, s.Address)) {
			return strings.TrimSpace(token), nil
		}
	}
	for _, program := range []string{"vault", "bao"} {
		if hasTokenHelper(program) {
			return s.tokenFromHelper(ctx, program)
		}
	}
	data, err := kubeconfig.ReadReferenced(filepath.Join(xdg.Home(), ".vault-token"))
	if token := string(bytes.TrimSpace(decode.Text(data))); err == nil && token != "" {
		return token, nil
	}
	return "", hint.With(fmt.Errorf("there is no token for %s", s.Address), "%s, with VAULT_ADDR naming that server", howToLogIn)
}

// hasTokenHelper reports whether a program is set to keep its token elsewhere than
// in ~/.vault-token.
func hasTokenHelper(program string) bool {
	path := cmp.Or(os.Getenv(strings.ToUpper(program)+"_CONFIG_PATH"), filepath.Join(xdg.Home(), "."+program))
	data, err := kubeconfig.ReadReferenced(path)
	return err == nil && regexp.MustCompile(`(?m)^[\s{]*"?token_helper"?\s*[=:]\s*"[^"]`).Match(data)
}

func (s Server) tokenFromHelper(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "print", "token")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "VAULT_TOKEN=") || strings.HasPrefix(v, "BAO_TOKEN=")
	})
	cmd.Env = append(cmd.Env, "VAULT_ADDR="+s.Address, "BAO_ADDR="+s.Address)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", hint.With(fmt.Errorf(`"%s print token" failed: %w`, program, err), howToLogIn)
	}
	if token := string(bytes.TrimSpace(out)); token != "" {
		return token, nil
	}
	return "", hint.With(fmt.Errorf("the token helper has no token for %s", s.Address), howToLogIn)
}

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
	var authorities []byte
	if s.CACert != "" {
		var err error
		if authorities, err = kubeconfig.ReadReferenced(s.CACert); err != nil {
			return nil, hint.With(err, "check the path in VAULT_CACERT or --ca-cert")
		}
	}
	network, err := rest.Private(authorities, "")
	if err != nil {
		return nil, err
	}
	client, err := network.Client(s.Address, "the Vault server")
	if err != nil {
		return nil, err
	}
	token, err := s.token(ctx)
	if err != nil {
		return nil, err
	}
	// A Vault agent can be set to refuse requests without X-Vault-Request.
	e := &Engine{client: client, login: rest.Login{Token: token, Header: map[string]string{"X-Vault-Request": "true"}}}
	if namespace := strings.Trim(s.Namespace, "/"); namespace != "" {
		e.login.Header["X-Vault-Namespace"] = namespace
	}
	if err := e.findMount(ctx, path); err != nil {
		client.Close()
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
