package standin

import (
	"maps"
	"net/http"
	"slices"
)

// SetOrganization puts every account, present and future, in one organisation
// that this account manages.
func (s *Server) SetOrganization(management string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.management = s.account(management, "").ID
}

func (s *Server) listOrganization(c *call) {
	var in struct {
		MaxResults int
		NextToken  string
	}
	switch {
	case !decode(c, &in):
		return
	case s.management == "":
		c.fail(http.StatusBadRequest, "AWSOrganizationsNotInUseException", "Your account is not a member of an organization.")
		return
	case s.management != c.key.Account():
		c.fail(http.StatusBadRequest, "AccessDeniedException", "You don't have permissions to access this resource.")
		return
	}
	type member struct {
		ID          string `json:"Id"`
		Name, State string
	}
	var out struct {
		Accounts  []member
		NextToken string `json:",omitempty"`
	}
	var ids []string
	ids, out.NextToken = page(s, slices.Sorted(maps.Keys(s.accounts)), in.NextToken, in.MaxResults, 20)
	for _, id := range ids {
		out.Accounts = append(out.Accounts, member{id, s.accounts[id].Name, s.accounts[id].State})
	}
	reply(c, out)
}
