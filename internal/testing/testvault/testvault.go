// Package testvault runs a real "vault server -dev" for a test, on loopback.
package testvault

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"kcm/internal/testing/testenv"
)

// RootToken may do anything.
const RootToken = "fake-root-token"

// A Server has version 2 of the key-value engine mounted at secret/.
type Server struct {
	URL string
	t   testing.TB
}

// Start returns a server that is ready, and points env's VAULT_ADDR and VAULT_TOKEN at it.
func Start(t testing.TB, env *testenv.Env) *Server {
	t.Helper()
	testenv.Long(t, "starts Vault")
	program := testenv.Need(t, "vault")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	if err := free.Close(); err != nil {
		t.Fatal(err)
	}
	// Without a port of its own, the cluster listener would take the next one.
	config := env.Write(t, "vault-server.hcl", "disable_clustering = true\n")
	cmd := env.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-root-token-id", RootToken,
		"-dev-listen-address", address, "-config", config)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	})
	s := &Server{URL: "http://" + address, t: t}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if status, _, _ := s.send(http.MethodGet, "secret/config", ""); status == http.StatusOK {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("Vault did not start")
		}
	}
	env.Set("VAULT_ADDR", s.URL)
	env.Set("VAULT_TOKEN", RootToken)
	return s
}

func (s *Server) send(method, path, body string) (int, []byte, error) {
	req, err := http.NewRequest(method, s.URL+"/v1/"+path, bytes.NewBufferString(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("X-Vault-Token", RootToken)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 30 * time.Second}
	resp, err := client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return resp.StatusCode, answer, err
}

// Call sends JSON to a path under /v1/ as root, and ends the test unless that succeeds.
func (s *Server) Call(method, path, body string) []byte {
	s.t.Helper()
	status, answer, err := s.send(method, path, body)
	if err != nil || status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %s %v", method, path, status, answer, err)
	}
	return answer
}

// Put writes a secret with one field, at a path under secret/.
func (s *Server) Put(path, field, value string) {
	s.t.Helper()
	s.Call(http.MethodPost, "secret/data/"+path, `{"data": {`+quote(field)+": "+quote(value)+"}}")
}

// SetPolicy writes the policy that the tokens of [Server.Token] have.
func (s *Server) SetPolicy(rules string) {
	s.t.Helper()
	s.Call(http.MethodPut, "sys/policies/acl/user", `{"policy": `+quote(rules)+"}")
}

// Token returns a new token with the policy of [Server.SetPolicy].
func (s *Server) Token() string {
	s.t.Helper()
	var answer struct {
		Auth struct {
			Token string `json:"client_token"`
		}
	}
	if err := json.Unmarshal(s.Call(http.MethodPost, "auth/token/create", `{"policies": ["user"]}`), &answer); err != nil {
		s.t.Fatal(err)
	}
	return answer.Auth.Token
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // any string can be encoded
	return string(quoted)
}
