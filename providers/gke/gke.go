// Package gke finds Google Kubernetes Engine clusters through the REST API, with
// gcloud's login or else Application Default Credentials. A scope is a project.
//
// gcloud's endpoint overrides apply: CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER
// and CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDRESOURCEMANAGER.
package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"kcm/internal/cluster/rest"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers/internal/gkeentry"
	"kcm/providers/internal/stale"
)

// A Provider lists the clusters of Google Cloud projects. The zero value lists
// the login's configured project.
type Provider struct {
	// Projects are IDs or numbers.
	Projects []string
	// AllProjects adds every project that the login can see.
	AllProjects bool
	// DNSEndpoint and InternalIP choose the address, as gcloud's flags do.
	DNSEndpoint, InternalIP bool
	// Known are the contexts that have been synced before. With AllProjects, those
	// of a project that the login no longer sees are reported as stale.
	Known []merge.Context
}

// Validate reports options that are malformed or contradict each other.
func (p Provider) Validate() error {
	if p.DNSEndpoint && p.InternalIP {
		return hint.With(errors.New("--dns-endpoint and --internal-ip choose different addresses"), "give one of them")
	}
	for _, project := range p.Projects {
		if err := checkProject(project); err != nil {
			return err
		}
	}
	return nil
}

// Discover implements [kcm/providers.Provider].
func (p Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	login, err := findLogin(ctx)
	if err != nil {
		return err
	}
	container, err := login.client("container")
	if err != nil {
		return err
	}
	defer container.Close()
	projects, err := p.projects(ctx, login)
	if err != nil {
		return err
	}
	access := gkeentry.Access{DNSEndpoint: p.DNSEndpoint, InternalIP: p.InternalIP, ADC: login.adc, Plugin: gkeentry.FindPlugin(ctx)}
	if p.AllProjects {
		visible := func(id string) bool { return slices.ContainsFunc(projects, func(p project) bool { return p.id == id }) }
		for _, l := range stale.Unlisted(p.Known, "gke", "the login no longer sees its project", visible) {
			found(l)
		}
	}
	var group errgroup.Group
	group.SetLimit(rest.Parallel)
	for _, project := range projects {
		group.Go(func() error {
			found(list(ctx, container, login, project, access))
			return nil
		})
	}
	_ = group.Wait() // Each failure is in its listing.
	return ctx.Err()
}

// A cluster is the API's Cluster.
type cluster struct {
	Name, Location, Status, Endpoint string
	CurrentMasterVersion             string
	ResourceLabels                   map[string]string
	MasterAuth                       struct{ ClusterCaCertificate string }
	PrivateClusterConfig             struct{ PrivateEndpoint string }
	ControlPlaneEndpointsConfig      struct {
		DNSEndpointConfig struct {
			Endpoint             string
			AllowExternalTraffic bool
		}
		IPEndpointsConfig struct {
			Enabled         *bool
			PrivateEndpoint string
		}
	}
}

func (c cluster) in(project string) gkeentry.Cluster {
	endpoints := c.ControlPlaneEndpointsConfig
	plain := gkeentry.Cluster{
		Project: project, Location: c.Location, Name: c.Name, DNSEndpoint: endpoints.DNSEndpointConfig.Endpoint,
		DNSClosed: !endpoints.DNSEndpointConfig.AllowExternalTraffic,
		CA:        c.MasterAuth.ClusterCaCertificate, Version: c.CurrentMasterVersion, Labels: c.ResourceLabels,
	}
	if ip := endpoints.IPEndpointsConfig; ip.Enabled == nil || *ip.Enabled {
		plain.Endpoint, plain.PrivateEndpoint = c.Endpoint, cmp.Or(ip.PrivateEndpoint, c.PrivateClusterConfig.PrivateEndpoint)
	}
	return plain
}

func list(ctx context.Context, container *rest.Client, login *login, p project, access gkeentry.Access) merge.Listing {
	l := merge.Listing{Provider: "gke", Scope: p.id, Err: p.err}
	if l.Err != nil {
		return l
	}
	answer, err := rest.Call[struct {
		Clusters     []cluster
		MissingZones []string
	}](ctx, container, login.Login, http.MethodGet, container.URL("/v1/projects/"+p.id+"/locations/-/clusters", nil))
	if err != nil {
		l.Err = login.explain(err, p.id)
		l.Denied = !p.named && rest.Refusal(err).Status == http.StatusForbidden && rest.Refusal(err).Code != "RATE_LIMIT_EXCEEDED"
		return l
	}
	if slices.ContainsFunc(answer.Clusters, func(c cluster) bool { return c.Name == "" || c.Location == "" }) {
		l.Err = hint.With(errors.New("GKE listed a cluster without a name or a location"), "check any proxy or endpoint override")
		return l
	}
	if l.Complete = len(answer.MissingZones) == 0; !l.Complete {
		l.Warning = fmt.Sprintf("GKE could not reach %s, so clusters may be missing and nothing is pruned here",
			strings.Join(answer.MissingZones, ", "))
	}
	for _, c := range answer.Clusters {
		plain := c.in(p.id)
		skip := merge.Skip{ID: plain.ID(), Name: c.Name}
		if !slices.Contains([]string{"RUNNING", "RECONCILING", "DEGRADED"}, c.Status) {
			skip.Reason = "status is " + cmp.Or(c.Status, "unknown")
		} else if entry, err := gkeentry.Build(plain, access); err != nil {
			skip.Err = err
		} else {
			l.Clusters = append(l.Clusters, entry)
			continue
		}
		l.Skipped = append(l.Skipped, skip)
	}
	return l
}
