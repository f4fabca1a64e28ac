package standin

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Throttled is an action for [Server.Calls]: the calls that [Server.LimitPortal] refused.
const Throttled = "Throttled"

var portalActions = []string{"ListAccounts", "ListAccountRoles", "GetRoleCredentials"}

// LimitPortal lets the Identity Center portal take a number of calls a second,
// and as many at once. It throttles the rest.
func (s *Server) LimitPortal(perSecond int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.center.limit = rate.NewLimiter(rate.Limit(perSecond), perSecond)
}

// overLimit counts a call against the portal's limit. It runs with s.mu held.
func (s *Server) overLimit(c *call) bool {
	// Organizations has a ListAccounts too, which is a POST.
	if s.center.limit == nil || c.Method != http.MethodGet || !slices.Contains(portalActions, c.action) || s.center.limit.Allow() {
		return false
	}
	s.calls[Throttled]++
	return true
}

// Silence makes EKS in a region hang up without an answer, after a delay. The
// calls count as the action "Silent". An empty region ends that.
func (s *Server) Silence(region string, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silentRegion, s.silence = region, delay
}

// silenced wraps an action of EKS.
func (s *Server) silenced(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		delay := s.silence
		silent := s.silentRegion != "" && strings.Contains(r.Header.Get("Authorization"), "/"+s.silentRegion+"/")
		if silent {
			s.calls["Silent"]++
		}
		s.mu.Unlock()
		if !silent {
			serve(w, r)
			return
		}
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
		// After no byte at all, net/http would repeat the request on each idle connection.
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/")
			_ = conn.Close()
		}
	}
}
