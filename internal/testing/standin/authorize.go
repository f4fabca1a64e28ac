package standin

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
)

// An authorization is a code that a browser was given, and what it is bound to.
type authorization struct{ clientID, redirectURI, challenge string }

// authorize is the page of a login with PKCE. The person at it agrees at once,
// unless [Server.AnswerPolls] has an error to give.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls["Authorize"]++
	a := authorization{r.FormValue("client_id"), r.FormValue("redirect_uri"), r.FormValue("code_challenge")}
	back, err := url.Parse(a.redirectURI)
	// A loopback address is registered without its port, as RFC 8252 allows.
	if err != nil || !slices.Contains(s.center.clients[a.clientID].redirects, back.Scheme+"://"+back.Hostname()+back.Path) ||
		r.FormValue("response_type") != "code" || r.FormValue("code_challenge_method") != "S256" || r.FormValue("scopes") == "" {
		http.Error(w, "invalid_request", http.StatusBadRequest)
		return
	}
	answer := url.Values{"state": {r.FormValue("state")}}
	if len(s.center.polls) > 0 {
		s.center.polls = s.center.polls[1:]
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", s.next("code"))
		s.center.codes[answer.Get("code")] = a
	}
	back.RawQuery = answer.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

// redeem uses up a code, and reports whether the request proves a right to it.
func (s *Server) redeem(in oidcRequest) bool {
	a, issued := s.center.codes[in.Code]
	delete(s.center.codes, in.Code)
	sum := sha256.Sum256([]byte(in.CodeVerifier))
	return issued && a == authorization{in.ClientID, in.RedirectURI, base64.RawURLEncoding.EncodeToString(sum[:])}
}

// logout ends the caller's access token.
func (s *Server) logout(c *call) {
	delete(s.center.access, c.Header.Get("X-Amz-Sso_bearer_token"))
	reply(c, struct{}{})
}
