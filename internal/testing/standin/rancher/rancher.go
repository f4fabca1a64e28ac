// Package rancher is a stand-in for a Rancher server: the two lists of its v3 API
// that kcm reads, and its proxy to the clusters.
package rancher

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"kcm/internal/testing/testenv"
)

// Key is the API key that a server accepts at first.
const Key = "token-abcde:fake-rancher-key"

// A Cluster is as Rancher lists it.
type Cluster struct {
	ID     string            `json:"id"`
	Name   string            `json:"name"`
	State  string            `json:"state"`
	Labels map[string]string `json:"labels"`
}

// A State is all that a server holds.
type State struct {
	Clusters []Cluster
	// Key and User default to [Key] and "u-me".
	Key, User string
	// FailingPage, from 1, is a page of the clusters that gets a 503.
	FailingPage int
	// NextHost replaces the server's own address in links.
	NextHost string
	// Proxy answers for /k8s/clusters/ID, with that prefix removed.
	Proxy http.Handler
}

// A Server gives one cluster a page. Any request that could mint a token fails the test.
type Server struct {
	URL string
	CA  string

	t     testing.TB
	mu    sync.Mutex
	state State
}

// Start returns a server that stops with the test.
func Start(t testing.TB) *Server {
	s := &Server{t: t}
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return s
}

// Set replaces what the server holds.
func (s *Server) Set(state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

// LogIn writes what "rancher login" would.
func (s *Server) LogIn(env *testenv.Env, key string) {
	login := map[string]string{"url": s.URL, "tokenKey": key, "cacert": s.CA}
	data, _ := json.Marshal(login) // texts can always be encoded
	env.Write(s.t, ".rancher/cli2.json", `{"CurrentServer": "rancherDefault", "Servers": {"rancherDefault": `+string(data)+"}}")
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	state := s.state
	s.mu.Unlock()
	proxied, isProxied := strings.CutPrefix(r.URL.Path, "/k8s/clusters/")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+cmp.Or(state.Key, Key):
		http.Error(w, `{"type": "error", "status": "401", "message": "must authenticate"}`, http.StatusUnauthorized)
	case isProxied && state.Proxy != nil:
		id, _, _ := strings.Cut(proxied, "/")
		http.StripPrefix("/k8s/clusters/"+id, state.Proxy).ServeHTTP(w, r)
	case r.Method == http.MethodGet && r.URL.RequestURI() == "/v3/users?me=true":
		send(w, []struct {
			ID string `json:"id"`
		}{{cmp.Or(state.User, "u-me")}}, "")
	case r.Method == http.MethodGet && r.URL.Path == "/v3/clusters":
		at, _ := strconv.Atoi(r.FormValue("marker"))
		if at+1 == state.FailingPage {
			http.Error(w, `{"type": "error", "status": "503", "message": "busy"}`, http.StatusServiceUnavailable)
			return
		}
		next := ""
		if at+1 < len(state.Clusters) {
			next = cmp.Or(state.NextHost, s.URL) + "/v3/clusters?marker=" + strconv.Itoa(at+1)
		}
		send(w, state.Clusters[at:min(at+1, len(state.Clusters))], next)
	default:
		s.t.Errorf("Rancher got %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	}
}

func send[T any](w http.ResponseWriter, items []T, next string) {
	type pagination struct {
		Next    string `json:"next,omitempty"`
		Partial bool   `json:"partial,omitempty"`
	}
	_ = json.NewEncoder(w).Encode(struct {
		Type       string     `json:"type"`
		Data       []T        `json:"data"`
		Pagination pagination `json:"pagination"`
	}{"collection", items, pagination{next, next != ""}})
}
