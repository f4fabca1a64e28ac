package standin

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

// An identityCenter has one user.
type identityCenter struct {
	// roles are by account.
	roles map[string][]string
	// access gives each access token's expiry, and refresh each unused refresh
	// token's client.
	access  map[string]time.Time
	refresh map[string]string
	clients map[string]client
	// devices gives each device code's client, and polls the errors still to come.
	devices map[string]string
	polls   []string
	// codes are those of browser logins that are not finished.
	codes map[string]authorization
	limit *rate.Limiter
}

func (s *Server) mountIdentityCenter() {
	s.center = identityCenter{
		roles: map[string][]string{}, access: map[string]time.Time{}, refresh: map[string]string{},
		clients: map[string]client{}, devices: map[string]string{}, codes: map[string]authorization{},
	}
	s.mux.HandleFunc("GET /assignment/accounts", s.portal("ListAccounts", s.listAssignedAccounts))
	s.mux.HandleFunc("GET /assignment/roles", s.portal("ListAccountRoles", s.listAccountRoles))
	s.mux.HandleFunc("GET /federation/credentials", s.portal("GetRoleCredentials", s.roleCredentials))
	s.mux.HandleFunc("POST /logout", s.portal("Logout", s.logout))
	s.mux.HandleFunc("GET /authorize", s.authorize)
	s.mux.HandleFunc("POST /client/register", s.oidc("RegisterClient", s.registerClient))
	s.mux.HandleFunc("POST /device_authorization", s.oidc("StartDeviceAuthorization", s.startDevice))
	s.mux.HandleFunc("POST /token", s.oidc("CreateToken", s.createToken))
}

// Assign sets the roles that Identity Center offers in an account. With none,
// the account is no longer listed.
func (s *Server) Assign(account string, roles ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.center.roles[s.account(account, "").ID] = roles; len(roles) == 0 {
		delete(s.center.roles, account)
	}
}

// portal wraps an action that needs an access token. A [Fault] sees the account
// that is asked about as the caller's.
func (s *Server) portal(action string, serve func(*call)) http.HandlerFunc {
	return s.unsigned(action, func(c *call) {
		c.key.ARN = "arn:aws:sso::" + c.FormValue("account_id") + ":user"
		if s.center.access[c.Header.Get("X-Amz-Sso_bearer_token")].Before(time.Now()) {
			c.fail(http.StatusUnauthorized, "UnauthorizedException", "Session token not found or invalid")
		} else if !s.faulted(c) {
			serve(c)
		}
	})
}

func portalPage(s *Server, c *call, items []string) ([]string, string) {
	asked, _ := strconv.Atoi(c.FormValue("max_result"))
	return page(s, items, c.FormValue("next_token"), asked, 100)
}

func (s *Server) listAssignedAccounts(c *call) {
	type account struct {
		ID   string `json:"accountId"`
		Name string `json:"accountName"`
	}
	var out struct {
		Accounts  []account `json:"accountList"`
		NextToken string    `json:"nextToken,omitempty"`
	}
	var ids []string
	ids, out.NextToken = portalPage(s, c, slices.Sorted(maps.Keys(s.center.roles)))
	for _, id := range ids {
		out.Accounts = append(out.Accounts, account{id, s.accounts[id].Name})
	}
	reply(c, out)
}

func (s *Server) listAccountRoles(c *call) {
	type role struct {
		Account string `json:"accountId"`
		Name    string `json:"roleName"`
	}
	var out struct {
		Roles     []role `json:"roleList"`
		NextToken string `json:"nextToken,omitempty"`
	}
	var names []string
	names, out.NextToken = portalPage(s, c, s.center.roles[c.key.Account()])
	for _, name := range names {
		out.Roles = append(out.Roles, role{c.key.Account(), name})
	}
	reply(c, out)
}

func (s *Server) roleCredentials(c *call) {
	account, role := c.key.Account(), c.FormValue("role_name")
	if !slices.Contains(s.center.roles[account], role) {
		c.fail(http.StatusForbidden, "ForbiddenException", "No access")
		return
	}
	k := s.issue(fmt.Sprintf("arn:%s:sts::%s:assumed-role/AWSReservedSSO_%s_0123456789abcdef/user", s.accounts[account].Partition, account, role), time.Hour)
	type credentials struct {
		ID         string `json:"accessKeyId"`
		Secret     string `json:"secretAccessKey"`
		Token      string `json:"sessionToken"`
		Expiration int64  `json:"expiration"`
	}
	reply(c, map[string]credentials{"roleCredentials": {k.ID, k.Secret, k.Token, k.Expires.UnixMilli()}})
}
