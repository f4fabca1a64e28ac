// Package capi is a stand-in for a Cluster API management cluster, for the faults
// that a real API server cannot be made to have.
package capi

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A State is all that a server holds.
type State struct {
	// Kubeconfigs are those of the clusters in namespace "shop", by name.
	Kubeconfigs map[string]string
	// Status, if set, is the answer to each request whose path and query hold Failing.
	Status  int
	Failing string
}

// A Server serves v1beta1, with one cluster a page.
type Server struct {
	URL string

	mu    sync.Mutex
	state State
}

// Start returns a server that stops with the test.
func Start(t testing.TB) *Server {
	s := &Server{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Set replaces what the server holds.
func (s *Server) Set(state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	secret := strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/shop/secrets/")
	kubeconfig, exists := s.state.Kubeconfigs[strings.TrimSuffix(secret, "-kubeconfig")]
	switch {
	case s.state.Status != 0 && strings.Contains(r.URL.RequestURI(), s.state.Failing):
		http.Error(w, `{"kind": "Status", "message": "a fault"}`, s.state.Status)
	case r.URL.Path == "/apis":
		fmt.Fprint(w, `{"kind": "APIGroupList", "groups": [{"name": "cluster.x-k8s.io", "preferredVersion": {"version": "v1beta1"}}]}`)
	case strings.HasPrefix(r.URL.Path, "/apis/cluster.x-k8s.io/v1beta1/"):
		names := slices.Sorted(maps.Keys(s.state.Kubeconfigs))
		at, _ := strconv.Atoi(r.FormValue("continue"))
		item, next := "", ""
		if at < len(names) {
			item = fmt.Sprintf(`{"metadata": {"name": %q, "namespace": "shop"}}`, names[at])
		}
		if at+1 < len(names) {
			next = strconv.Itoa(at + 1)
		}
		fmt.Fprintf(w, `{"kind": "ClusterList", "metadata": {"continue": %q}, "items": [%s]}`, next, item)
	case exists:
		fmt.Fprintf(w, `{"kind": "Secret", "data": {"value": %q}}`, base64.StdEncoding.EncodeToString([]byte(kubeconfig)))
	default:
		http.Error(w, fmt.Sprintf(`{"kind": "Status", "details": {"name": %q}}`, secret), http.StatusNotFound)
	}
}
