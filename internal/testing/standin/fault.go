package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// A Fault makes matching calls fail. An empty field matches every call.
type Fault struct {
	// Action is an API name, such as "DescribeCluster". Service is "eks" for
	// both of its actions.
	Action, Service string
	// Account is the caller's.
	Account, Region, Cluster string
	// Caller matches a part of the caller's ARN.
	Caller string

	// Status, Code and Message are the answer. By default access is denied.
	Status        int
	Code, Message string
	// Times limits how many calls fail. Zero is no limit.
	Times int

	used int
}

// Fail adds a fault. The first one that matches a call answers it.
func (s *Server) Fail(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

// Deny closes EKS in a region, as a service control policy does. An empty
// account or region stands for all.
func (s *Server) Deny(account, region string) {
	s.Fail(Fault{Service: "eks", Account: account, Region: region})
}

// ClearFaults ends every fault and denial.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

// faulted answers the call if a fault matches it.
func (s *Server) faulted(c *call) bool {
	for _, f := range s.faults {
		if !f.matches(c) {
			continue
		}
		f.used++
		status := cmp.Or(f.Status, http.StatusForbidden)
		code, message := "ServerException", "The stand-in was told to fail."
		if status == http.StatusForbidden {
			code = c.code("AccessDenied", "AccessDeniedException")
			message = fmt.Sprintf("User: %s is not authorized to perform: %s with an explicit deny in a service control policy", c.key.ARN, c.action)
		}
		c.fail(status, cmp.Or(f.Code, code), cmp.Or(f.Message, message))
		return true
	}
	return false
}

func (f *Fault) matches(c *call) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return (f.Times == 0 || f.used < f.Times) &&
		is(f.Action, c.action) && is(f.Region, c.region) && is(f.Account, c.key.Account()) &&
		is(f.Cluster, c.PathValue("cluster")) && strings.Contains(c.key.ARN, f.Caller) &&
		(f.Service == "" || strings.Contains(c.Header.Get("Authorization"), "/"+f.Service+"/aws4_request"))
}
