package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A call keeps its place while it backs off, so throttling slows the whole run
// to the rate that AWS allows.
const (
	parallelIdentities = 64
	parallelCalls      = 384
	// parallelDescribes is for one scope, which is what EKS limits.
	parallelDescribes = 25

	providerName = "eks"
	// sessionName is the AWS CLI's, which trust policies may ask for.
	sessionName = "EKSDescribeClusterSession"
)

// A run is one discovery.
type run struct {
	*Provider
	loader    *awsauth.Loader
	catalogue awsauth.Catalogue
	found     func(merge.Listing)
	// known are the clusters of Known that this provider could have found.
	known []knownCluster
	// occupied holds their regions.
	occupied map[string]bool
	watch    *regionWatch

	// started is set by the first search.
	started  atomic.Bool
	searches errgroup.Group
	calls    *semaphore.Weighted

	mu sync.Mutex
	// seen holds the names of the clusters that exist, searched the scopes that
	// answered, and failed whether any that might hold a named cluster did not.
	seen     map[string]bool
	searched []string
	failed   bool
}

type knownCluster struct {
	eksentry.ARN
	merge.Context
}

// A target is one identity in one account.
type target struct {
	// id discovers, and access is what the entries use.
	id      *awsauth.Identity
	access  eksentry.Access
	account string
	// client is set once the search begins.
	client *eks.Client
	// walked means that nobody named it, so it may well have no rights.
	walked bool
}

// Discover implements [kcm/providers.Provider].
func (p *Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	r := &run{
		Provider: p, loader: &awsauth.Loader{Region: cmp.Or(p.Regions...), MFA: p.MFA}, found: found,
		calls: semaphore.NewWeighted(parallelCalls), seen: map[string]bool{}, occupied: map[string]bool{}, watch: newRegionWatch(),
	}
	defer r.loader.Close()
	r.searches.SetLimit(parallelIdentities)
	for _, c := range p.Known {
		if arn, err := eksentry.ParseARN(c.ID); err == nil {
			r.known = append(r.known, knownCluster{arn, c})
			r.occupied[arn.Region] = true
		}
	}
	var unreadable error
	r.catalogue, unreadable = awsauth.ReadCatalogue()

	var err error
	switch {
	case p.SSOSession != "":
		err = r.walkSession(ctx)
	case p.AllProfiles && unreadable != nil:
		err = unreadable
	case p.AllProfiles:
		err = r.allProfiles(ctx)
	case len(p.Profiles) > 1:
		r.profiles(ctx, distinct(p.Profiles))
	default:
		err = r.profile(ctx, cmp.Or(p.Profiles...))
	}
	_ = r.searches.Wait() // They report through listings.
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	for _, l := range r.watch.finish() {
		r.report(l)
	}
	r.reportMissingNames()
	return nil
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func (r *run) report(l merge.Listing) {
	r.mu.Lock()
	r.failed = r.failed || l.Err != nil && !l.Denied
	r.mu.Unlock()
	l.Provider = providerName
	r.found(l)
}

// start runs a search when there is room for it.
func (r *run) start(ctx context.Context, search func()) {
	r.searches.Go(func() error {
		if ctx.Err() == nil {
			search()
		}
		return nil
	})
}

// each calls f with every item, limit at a time, and waits.
func each[T any](items []T, limit int, f func(i int, item T)) {
	var g errgroup.Group
	g.SetLimit(limit)
	for i, item := range items {
		g.Go(func() error {
			f(i, item)
			return nil
		})
	}
	_ = g.Wait()
}

func (r *run) allProfiles(ctx context.Context) error {
	names := r.catalogue.Profiles()
	if len(names) == 0 {
		configFile, credentialsFile := awsauth.Files()
		return hint.With(fmt.Errorf("no profile in %s or %s has credentials", configFile, credentialsFile),
			"leave out --all-profiles to use the ambient credentials")
	}
	r.profiles(ctx, names)
	return nil
}

func (r *run) profiles(ctx context.Context, names []string) {
	each(names, parallelIdentities, func(_ int, name string) {
		if err := r.profile(ctx, name); err != nil {
			r.report(merge.Listing{Scope: "profile " + name, Err: err})
		}
	})
}

// profile starts the searches that one profile, or the ambient credentials, lead to.
func (r *run) profile(ctx context.Context, name string) error {
	t := target{access: r.access(), walked: r.AllProfiles}
	t.access.Profile = name
	t.access = t.access.WithEnvironment()
	var err error
	if t.id, err = r.loader.Profile(ctx, name); err != nil {
		return err
	}
	if t.account, err = t.id.Account(ctx); err != nil {
		return err
	}
	caller := t
	// A role in the caller's own account may have rights in Kubernetes and none in IAM.
	role := r.AssumeRoleARN
	if role == "" && eksentry.RoleAccount(r.RoleARN) != t.account {
		role = r.RoleARN
	}
	if role != "" {
		t.id, t.account = t.id.Assume(role, sessionName), eksentry.RoleAccount(role)
		if _, err := t.id.Credentials(ctx); err != nil {
			return err
		}
	}
	if r.OrgRole != "" {
		return r.walkOrganisation(ctx, t.id, caller)
	}
	r.start(ctx, func() { r.search(ctx, t) })
	return nil
}

// reportMissingNames fails for each named cluster that no scope has. If a scope
// failed, the cluster may be there, and that failure is the one to read.
func (r *run) reportMissingNames() {
	if r.failed {
		return
	}
	scopes := distinct(r.searched)
	for _, name := range distinct(r.Names) {
		gone := r.ListAll && slices.ContainsFunc(r.known, func(k knownCluster) bool {
			return k.ARN.Name == name && slices.Contains(scopes, k.ARN.Scope())
		})
		if r.seen[name] || gone {
			continue
		}
		err := fmt.Errorf("there is no cluster named %q", name)
		l := merge.Listing{}
		switch len(scopes) {
		case 0:
			err = errors.New(err.Error() + " within reach")
		case 1:
			l.Scope = scopes[0]
		default:
			err = fmt.Errorf("%w in %s", err, text.List(scopes, 3))
		}
		l.Err = hint.With(err, `check --name, --region and --profile; "kcm sync eks --dry-run" shows the clusters of every region`)
		r.report(l)
	}
}
