package aks

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"kcm/internal/cluster/rest"
	"kcm/merge"
	"kcm/providers/internal/aksentry"
)

// askForMissing accounts for the known clusters that a subscription's list lacks.
// Resource Manager leaves out what the caller may not read and still answers 200,
// so only a 404 for the cluster itself shows that it is gone.
func (s lister) askForMissing(ctx context.Context, login rest.Login, listed []cluster, l *merge.Listing) {
	asked := map[string]bool{}
	for _, c := range listed {
		asked[c.resource.ID()] = true
	}
	for _, known := range s.known {
		resource, err := aksentry.ParseID(known.ID)
		if err != nil || asked[resource.ID()] || !strings.EqualFold(resource.Subscription, s.ID) {
			continue
		}
		asked[resource.ID()] = true
		address := s.client.URL(resource.Path(), url.Values{"api-version": {apiVersion}})
		_, err = rest.Call[struct{}](ctx, s.client, login, http.MethodGet, address)
		skip := merge.Skip{ID: resource.ID(), Name: resource.Name}
		switch status := rest.Refusal(err).Status; {
		case status == http.StatusNotFound:
			continue
		case status == http.StatusForbidden:
			skip.Reason = "you may no longer read it, which does not mean that it is gone"
			for _, c := range s.known {
				if c.ID == known.ID {
					l.Stale = append(l.Stale, merge.Stale{ID: c.ID, Identity: c.Identity, Reason: "you may no longer read its cluster"})
				}
			}
		case err != nil:
			skip.Err = fmt.Errorf("cannot tell whether it still exists: %w", explain(err, "Reader"))
		default:
			skip.Reason = "it exists, but is not in the list yet"
		}
		l.Skipped = append(l.Skipped, skip)
	}
}

// tenants returns those whose token kubelogin may get from az if it is not told
// one. A managed identity has one tenant and refuses to be told it, so it gives none.
func (s *subscription) tenants(all []*subscription) []string {
	if s.User.CloudShellID || s.User.Name == "systemAssignedIdentity" || s.User.Name == "userAssignedIdentity" {
		return nil
	}
	var tenants []string
	for _, other := range all {
		if other != nil && !slices.Contains(tenants, other.TenantID) {
			tenants = append(tenants, other.TenantID)
		}
	}
	return tenants
}
