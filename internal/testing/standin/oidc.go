package standin

import (
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// StartURL names the stand-in's Identity Center, and is never dialled. The AWS
	// CLI would fetch one that is not under a domain of AWS's.
	StartURL = "https://kcm-stand-in.awsapps.com/start"
	// RegionalStartURL is its other address, which names its region. Nobody dials that either.
	RegionalStartURL = "https://ssoins-0123456789abcdef.portal.eu-west-1.app.aws"
	// UserCode is the code of every device login.
	UserCode = "ABCD-EFGH"

	loginLife, clientLife = time.Hour, 90 * 24 * time.Hour
)

// SSOConfig returns an [sso-session] section for the AWS config file.
func SSOConfig(session string) string {
	return fmt.Sprintf("[sso-session %s]\nsso_start_url = %s\nsso_region = %s\nsso_registration_scopes = sso:account:access\n", session, StartURL, DefaultRegion)
}

type client struct {
	secret    string
	refreshes bool
	redirects []string
}

// A grant is the answer to CreateToken.
type grant struct {
	AccessToken  string `json:"accessToken"`
	TokenType    string `json:"tokenType"`
	ExpiresIn    int    `json:"expiresIn"`
	RefreshToken string `json:"refreshToken,omitempty"`
}

// LogIn leaves under home what "aws sso login" would, and returns the file. key
// is the session's name, or [StartURL] for a profile of the older kind. With a
// negative lifetime, the login has expired and can be refreshed.
func (s *Server) LogIn(home, key string, lifetime time.Duration) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.newClient(key != StartURL)
	g := s.grant(id, lifetime)
	stamp := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }
	fields := map[string]string{
		"startUrl": StartURL, "region": DefaultRegion, "accessToken": g.AccessToken, "expiresAt": stamp(lifetime),
		"clientId": id, "clientSecret": s.center.clients[id].secret, "registrationExpiresAt": stamp(clientLife),
	}
	if g.RefreshToken != "" {
		fields["refreshToken"] = g.RefreshToken
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return "", err
	}
	path := filepath.Join(home, ".aws", "sso", "cache", fmt.Sprintf("%x.json", sha1.Sum([]byte(key))))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, data, 0o600)
}

// EndLogins revokes every access and refresh token.
func (s *Server) EndLogins() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.center.access)
	clear(s.center.refresh)
}

// AnswerPolls gives the next polls of a device login these errors, such as
// "AuthorizationPendingException". After them the login counts as confirmed.
func (s *Server) AnswerPolls(codes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.center.polls = codes
}

func (s *Server) next(kind string) string {
	s.serial++
	return fmt.Sprintf("standin-%s-%d", kind, s.serial)
}

func (s *Server) newClient(refreshes bool, redirects ...string) string {
	id := s.next("client")
	s.center.clients[id] = client{s.next("secret"), refreshes, redirects}
	return id
}

func (s *Server) grant(clientID string, lifetime time.Duration) grant {
	g := grant{AccessToken: s.next("access"), TokenType: "Bearer", ExpiresIn: int(lifetime.Seconds())}
	s.center.access[g.AccessToken] = time.Now().Add(lifetime)
	if s.center.clients[clientID].refreshes {
		g.RefreshToken = s.next("refresh")
		s.center.refresh[g.RefreshToken] = clientID
	}
	return g
}

// An oidcRequest has the fields of all three actions.
type oidcRequest struct {
	ClientID, ClientSecret, ClientType  string
	Scopes                              []string
	StartURL                            string
	GrantType, DeviceCode, RefreshToken string
	// The rest is for PKCE.
	GrantTypes, RedirectURIs                   []string
	IssuerURL, Code, CodeVerifier, RedirectURI string
}

func (s *Server) oidc(action string, serve func(*call, oidcRequest)) http.HandlerFunc {
	return s.unsigned(action, func(c *call) {
		var in oidcRequest
		if !decode(c, &in) || s.faulted(c) {
			return
		}
		if known, ok := s.center.clients[in.ClientID]; action != "RegisterClient" && (!ok || known.secret != in.ClientSecret) {
			c.fail(http.StatusUnauthorized, "InvalidClientException", "Invalid client")
			return
		}
		serve(c, in)
	})
}

func (s *Server) registerClient(c *call, in oidcRequest) {
	if in.ClientType != "public" {
		c.fail(http.StatusBadRequest, "InvalidClientMetadataException", "The client type must be public")
		return
	}
	if slices.Contains(in.GrantTypes, "authorization_code") && in.IssuerURL != StartURL && in.IssuerURL != RegionalStartURL {
		c.fail(http.StatusBadRequest, "InvalidRequestException", "Invalid issuer url provided")
		return
	}
	id := s.newClient(slices.Contains(in.Scopes, "sso:account:access"), in.RedirectURIs...)
	reply(c, struct {
		ID      string `json:"clientId"`
		Secret  string `json:"clientSecret"`
		Expires int64  `json:"clientSecretExpiresAt"`
	}{id, s.center.clients[id].secret, time.Now().Add(clientLife).Unix()})
}

func (s *Server) startDevice(c *call, in oidcRequest) {
	if in.StartURL != StartURL && in.StartURL != RegionalStartURL {
		c.fail(http.StatusBadRequest, "InvalidRequestException", "Invalid start url provided")
		return
	}
	code := s.next("device")
	s.center.devices[code] = in.ClientID
	reply(c, struct {
		DeviceCode string `json:"deviceCode"`
		UserCode   string `json:"userCode"`
		Page       string `json:"verificationUri"`
		FullPage   string `json:"verificationUriComplete"`
		ExpiresIn  int    `json:"expiresIn"`
		Interval   int    `json:"interval"`
	}{code, UserCode, s.URL + "/device", s.URL + "/device?user_code=" + UserCode, 600, 1})
}

// createToken lets each device code and refresh token work once.
func (s *Server) createToken(c *call, in oidcRequest) {
	device := in.GrantType == "urn:ietf:params:oauth:grant-type:device_code" && s.center.devices[in.DeviceCode] == in.ClientID
	switch {
	case device && len(s.center.polls) > 0:
		c.fail(http.StatusBadRequest, s.center.polls[0], "")
		s.center.polls = s.center.polls[1:]
	case device, in.GrantType == "authorization_code" && s.redeem(in),
		in.GrantType == "refresh_token" && s.center.refresh[in.RefreshToken] == in.ClientID:
		delete(s.center.devices, in.DeviceCode)
		delete(s.center.refresh, in.RefreshToken)
		reply(c, s.grant(in.ClientID, loginLife))
	default:
		c.fail(http.StatusBadRequest, "InvalidGrantException", "Invalid grant provided")
	}
}
