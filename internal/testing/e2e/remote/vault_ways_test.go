package remote

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testterm"
	"kcm/internal/testing/testvault"
)

const (
	readByVault = "vault kv get secret/lab"
	readByKcm   = "kcm sync vault secret/lab --dry-run"
)

func newVaultUser(t *testing.T) (user, *testvault.Server) {
	u := newUser(t)
	vault := testvault.Start(t, u.Env)
	vault.Put("lab", "kubeconfig", kubeconfigtest.Single("default", "https://lab.invalid", "fake-lab"))
	u.Set("VAULT_MAX_RETRIES", "0")
	return u, vault
}

// agrees checks that with these variables both Vault's command and kcm can read a secret, or neither.
func (u user) agrees(works bool, variables string) {
	u.t.Helper()
	for _, command := range []string{readByVault, readByKcm} {
		if r := u.Run("sh", "-c", variables+" "+command); (r.Code == 0) != works {
			u.t.Errorf("%s %s: got %v", variables, command, r)
		}
	}
}

func serve(t *testing.T, start func(*httptest.Server), handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // some clients are meant to refuse its certificate
	start(server)
	t.Cleanup(server.Close)
	return server
}

func TestKcmReachesVaultWhereItsOwnCommandDoes(t *testing.T) {
	u, vault := newVaultUser(t)
	target, err := url.Parse(vault.URL)
	if err != nil {
		t.Fatal(err)
	}
	plain, secure := (*httptest.Server).Start, (*httptest.Server).StartTLS
	standby := func(start func(*httptest.Server), active string) string {
		return serve(t, start, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, active+r.URL.RequestURI(), http.StatusTemporaryRedirect)
		})).URL
	}
	byName := func(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }
	// Its certificate is for 127.0.0.1 and example.com, and not for localhost.
	front := serve(t, secure, httputil.NewSingleHostReverseProxy(target))
	u.Write(t, "authorities/team/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	const trust = " VAULT_CAPATH=authorities"

	for rest, works := range map[string]bool{
		front.URL:         false,
		front.URL + trust: true,
		front.URL + trust + " VAULT_CACERT=absent": false,
		front.URL + " VAULT_CAPATH=absent":         false,
		front.URL + " VAULT_SKIP_VERIFY=1":         true,
		front.URL + " VAULT_SKIP_VERIFY=false":     false,
		vault.URL + " VAULT_SKIP_VERIFY=yes":       false,

		byName(front.URL) + trust: false,
		byName(front.URL) + trust + " VAULT_TLS_SERVER_NAME=example.com": true,
		front.URL + trust + " VAULT_TLS_SERVER_NAME=other.invalid":       false,

		standby(plain, byName(vault.URL)):                           true,
		standby(secure, front.URL) + trust:                          true,
		standby(secure, vault.URL) + trust:                          false,
		standby(plain, standby(plain, vault.URL)):                   false,
		standby(plain, vault.URL) + " VAULT_DISABLE_REDIRECTS=true": false,

		// Only the proxy leads from this address to Vault.
		serve(t, plain, http.NotFoundHandler()).URL + " VAULT_PROXY_ADDR=" + serve(t, plain, httputil.NewSingleHostReverseProxy(target)).URL: true,
	} {
		u.agrees(works, "VAULT_ADDR="+rest)
	}

	// What is set for one server does not weaken the check of another.
	u.wants(1, "VAULT_SKIP_VERIFY=1 "+readByKcm+" --address "+front.URL, "not trusted")

	// The folder is recorded, so the token command needs no variable.
	u.wants(0, "VAULT_ADDR="+front.URL+trust+" kcm sync vault secret/lab")
	u.Unset("VAULT_ADDR")
	u.wants(0, `kcm $(kubectl config view -o 'jsonpath={.users[0].user.exec.args[*]}')`, "fake-lab")
}

func TestOpenBaosTokenFile(t *testing.T) {
	u, vault := newVaultUser(t)
	u.Unset("VAULT_TOKEN")
	u.Write(t, ".vault-token", "fake-stale")
	u.Set("BAO_TOKEN_PATH", u.Write(t, "token", testvault.RootToken+"\n"))
	u.wants(0, readByKcm, "lab.secret")
	u.wants(1, "BAO_ADDR=https://other.invalid "+readByKcm+" --address "+vault.URL, "403")
}

func TestVaultBehindItsAgent(t *testing.T) {
	u, vault := newVaultUser(t)
	u.Unset("VAULT_TOKEN")
	folder, err := os.MkdirTemp("", "kcm") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	socket := filepath.Join(folder, "agent")
	vault.SetPolicy(`path "secret/*" { capabilities = ["read", "list"] }`)
	agent := u.Command("vault", "proxy", "-config", u.Write(t, "agent.hcl", fmt.Sprintf(`
auto_auth { method "token_file" { config = { token_file_path = %q } } }
api_proxy { use_auto_auth_token = true }
listener "unix" {
  address = %q
  tls_disable = true
  require_request_header = true
}`, u.Write(t, "agent-token", vault.Token()), socket)))
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = agent.Process.Kill()
		_ = agent.Wait() // it was killed
	}()
	viaAgent := "VAULT_AGENT_ADDR=unix://" + socket
	testterm.Await(t, "the agent's login", func() string { return u.Run("sh", "-c", viaAgent+" "+readByVault).Stdout },
		func(seen string) bool { return strings.Contains(seen, "fake-lab") })

	u.agrees(false, "")
	u.agrees(true, viaAgent)
	u.agrees(true, "unset VAULT_ADDR; "+viaAgent)
	u.agrees(true, "VAULT_ADDR=unix://"+socket)
	// The user's own token wins over the agent's.
	u.agrees(false, viaAgent+" VAULT_TOKEN=fake-expired")
	// An agent may stand before any server, so it is not asked about another.
	u.wants(1, "unset VAULT_ADDR; "+viaAgent+" "+readByKcm+" --address "+vault.URL, "no token for "+vault.URL)
}
