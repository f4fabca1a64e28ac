// Package aks finds Azure Kubernetes Service clusters through the REST API, with
// the Azure CLI's login. A scope is a subscription.
//
// KCM_AKS_ENDPOINT replaces the address of Azure Resource Manager.
package aks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"kcm/internal/cluster/rest"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers/internal/aksentry"
	"kcm/providers/internal/stale"
)

const apiVersion = "2025-02-01"

// A Provider lists the clusters of Azure subscriptions. The zero value lists the
// Azure CLI's current subscription.
type Provider struct {
	// Subscriptions are IDs or names.
	Subscriptions []string
	// AllSubscriptions adds every subscription that the Azure CLI knows.
	AllSubscriptions bool
	// Login is the kubelogin mode for clusters that use Entra ID. It defaults to
	// "azurecli".
	Login string
	// Known are the contexts that have been synced before. A cluster of theirs that
	// a subscription does not list is asked for by ID before it counts as gone.
	Known []merge.Context
}

// Validate reports options that are malformed.
func (p Provider) Validate() error {
	if slices.Contains(p.Subscriptions, "") {
		return hint.With(errors.New("--subscription is empty"), "give an ID or a name; "+listThem)
	}
	return aksentry.CheckLogin(p.Login)
}

// Discover implements [kcm/providers.Provider].
func (p Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	subscriptions, err := p.subscriptions(ctx)
	if err != nil {
		return err
	}
	client, err := resourceManager(ctx, subscriptions[0].CloudName)
	if err != nil {
		return err
	}
	defer client.Close()
	shareLogins(ctx, subscriptions)
	if p.AllSubscriptions {
		listed := func(id string) bool {
			return slices.ContainsFunc(subscriptions, func(s *subscription) bool { return strings.EqualFold(s.ID, id) })
		}
		for _, l := range stale.Unlisted(p.Known, "aks", "az no longer lists its subscription", listed) {
			found(l)
		}
	}

	var group errgroup.Group
	group.SetLimit(rest.Parallel)
	for _, s := range subscriptions {
		group.Go(func() error {
			found(lister{client, s, p.Login, p.Known}.list(ctx))
			return nil
		})
	}
	_ = group.Wait() // Each failure is in its listing.
	return ctx.Err()
}

// A cluster is the API's ManagedCluster.
type cluster struct {
	ID, Location string
	Tags         map[string]string
	Properties   struct {
		ProvisioningState, CurrentKubernetesVersion string
		PowerState                                  struct{ Code string }
	}

	resource aksentry.Resource
}

// notReady says why a cluster cannot be reached now. One whose last change
// failed usually can.
func (c cluster) notReady() string {
	if state := c.Properties.ProvisioningState; state == "Creating" || state == "Deleting" {
		return "status is " + state
	}
	if c.Properties.PowerState.Code == "Stopped" {
		return "status is Stopped"
	}
	return ""
}

// A lister lists one subscription.
type lister struct {
	client *rest.Client
	*subscription
	mode  string
	known []merge.Context
}

func (s lister) list(ctx context.Context) merge.Listing {
	l := merge.Listing{Provider: "aks", Scope: strings.ToLower(s.ID)}
	login, err := s.login()
	if err != nil {
		l.Err = err
		return l
	}
	clusters, err := s.clusters(ctx, login)
	if err != nil {
		refusal := rest.Refusal(err)
		l.Err = explain(err, "Reader")
		l.Denied = !s.named && (refusal.Status == http.StatusForbidden || refusal.Code == unregistered)
		return l
	}

	entries, skips := make([]merge.Cluster, len(clusters)), make([]merge.Skip, len(clusters))
	var group errgroup.Group
	group.SetLimit(rest.Parallel)
	for i, c := range clusters {
		skips[i] = merge.Skip{ID: c.resource.ID(), Name: c.resource.Name, Reason: c.notReady()}
		if skips[i].Reason == "" {
			group.Go(func() error {
				entries[i], skips[i].Err = s.entry(ctx, login, c)
				return ctx.Err()
			})
		}
	}
	if l.Err = group.Wait(); l.Err != nil {
		return l
	}
	for i, skip := range skips {
		if rest.Refusal(skip.Err).Status == http.StatusNotFound {
			skip.Reason, skip.Err = "it was deleted just now", nil
		}
		if skip.Reason != "" || skip.Err != nil {
			l.Skipped = append(l.Skipped, skip)
		} else {
			l.Clusters = append(l.Clusters, entries[i])
		}
	}
	s.askForMissing(ctx, login, clusters, &l)
	l.Complete = true
	return l
}

func (s lister) clusters(ctx context.Context, login rest.Login) ([]cluster, error) {
	const suspect = "check any proxy or endpoint override"
	var clusters []cluster
	next := s.client.URL("/subscriptions/"+s.ID+"/providers/Microsoft.ContainerService/managedClusters", url.Values{"api-version": {apiVersion}})
	for range rest.MaxPages {
		page, err := rest.Call[struct {
			Value    []cluster
			NextLink string
		}](ctx, s.client, login, http.MethodGet, next)
		if err != nil {
			return nil, err
		}
		if page.Value == nil && page.NextLink == "" {
			return nil, hint.With(errors.New("the answer holds no list of clusters"), suspect)
		}
		for _, c := range page.Value {
			if c.resource, err = aksentry.ParseID(c.ID); err != nil {
				return nil, hint.With(err, suspect)
			}
			clusters = append(clusters, c)
		}
		if next = page.NextLink; next == "" {
			return clusters, nil
		}
	}
	return nil, hint.With(errors.New("the pages of the list never end"), suspect)
}

// entry fetches what the list leaves out: the CA and the way to log in.
func (s lister) entry(ctx context.Context, login rest.Login, c cluster) (merge.Cluster, error) {
	address := s.client.URL(c.resource.Path()+"/listClusterUserCredential", url.Values{"api-version": {apiVersion}, "format": {"exec"}})
	answer, err := rest.Call[struct{ Kubeconfigs []struct{ Value []byte } }](ctx, s.client, login, http.MethodPost, address)
	if err != nil {
		return merge.Cluster{}, fmt.Errorf("cannot get its credentials: %w", explain(err, "Azure Kubernetes Service Cluster User Role"))
	}
	if len(answer.Kubeconfigs) == 0 {
		return merge.Cluster{}, errors.New("the answer holds no kubeconfig for it")
	}
	return aksentry.Build(aksentry.Cluster{
		Resource: c.resource, SubscriptionName: s.Name, Location: c.Location,
		Version: c.Properties.CurrentKubernetesVersion, Tags: c.Tags, Kubeconfig: answer.Kubeconfigs[0].Value,
		LoggedInTo: s.loggedInTo,
	}, s.mode)
}

const unregistered = "MissingSubscriptionRegistration"

// explain adds the remedy to a failed call. role is the one that allows the call.
func explain(err error, role string) error {
	switch refusal := rest.Refusal(err); {
	case refusal.Status == http.StatusUnauthorized:
		return hint.With(err, azLogin)
	case refusal.Status == http.StatusForbidden:
		return hint.With(err, "ask for the role %q", role)
	case refusal.Code == unregistered:
		return hint.With(err, `if the subscription should have clusters, run "az provider register --namespace Microsoft.ContainerService"`)
	case refusal.Status == http.StatusNotFound:
		return hint.With(err, `run "az account list --refresh"`)
	}
	return err
}
