package eks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/account"
	accounttypes "github.com/aws/aws-sdk-go-v2/service/account/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A region is one to search, and the reason for that.
type region struct {
	name string
	// A named region was asked for. A guessed one may not even be enabled.
	named, guessed bool
}

// search lists every region of a target.
func (r *run) search(ctx context.Context, t target) {
	if _, err := t.id.Credentials(ctx); err != nil {
		r.report(merge.Listing{Scope: t.account, Err: err})
		return
	}
	t.access.SameAs = r.catalogue.SameAs(t.access, t.account)
	client := eks.NewFromConfig(t.id.Config)
	partition := awsauth.PartitionOf(t.id.Config.Region).ID

	var mu sync.Mutex
	var closed []merge.Listing
	open := false
	regions := r.regions(ctx, t)
	each(regions, len(regions), func(_ int, in region) {
		s := scope{r, client, t.access, eksentry.ARN{Partition: partition, Region: in.name, Account: t.account}}
		l := s.list(ctx)
		refused := awsauth.Denied(l.Err) || awsauth.Unrecognised(l.Err)
		switch {
		case l.Err == nil:
		case in.guessed && awsauth.Unrecognised(l.Err):
			return
		case in.guessed && !refused:
			r.report(merge.Listing{Scope: l.Scope, Warning: "this region was not searched, and may not be enabled: " + l.Err.Error()})
			return
		default:
			l.Denied, l.Err = refused && !in.named, r.explain(t, in, l.Err)
		}
		held := l.Denied && len(l.Clusters) == 0
		mu.Lock()
		if open = open || !held; held {
			closed = append(closed, l)
		}
		mu.Unlock()
		// A scope that lacks the named clusters has nothing to say.
		if !held && (l.Complete || l.Err != nil || len(l.Clusters)+len(l.Skipped) > 0) {
			r.report(l)
		}
	})

	if !open && !t.walked && len(closed) > 0 {
		first := slices.MinFunc(closed, func(a, b merge.Listing) int { return strings.Compare(a.Scope, b.Scope) })
		closed = []merge.Listing{{Scope: t.account, Err: fmt.Errorf("every region refused (%d tried): %w", len(closed), first.Err)}}
	}
	for _, l := range closed {
		r.report(l)
	}
}

// explain says who failed, where a scope can be listed by several identities.
func (r *run) explain(t target, in region, err error) error {
	switch {
	case awsauth.Unrecognised(err):
		err = hint.With(fmt.Errorf("the region is not enabled for this account: %w", err), "enable %s in the account's settings, or leave it out", in.name)
	case awsauth.Denied(err) && r.SSOSession+r.OrgRole != "":
		err = hint.With(err, "allow eks:ListClusters and eks:DescribeCluster there, or narrow the sync with --account, --role or --region")
	case awsauth.Denied(err):
		err = hint.With(err, "allow eks:ListClusters and eks:DescribeCluster there; --name without --prune needs only the second")
	}
	switch {
	case t.access.SSORole != "":
		return fmt.Errorf("role %s: %w", text.Safe(t.access.SSORole), err)
	case t.access.Profile != "":
		return fmt.Errorf("profile %q: %w", t.access.Profile, err)
	}
	return err
}

func (r *run) regions(ctx context.Context, t target) []region {
	names := distinct(r.Regions)
	if len(names) == 0 && len(r.Names) > 0 && t.id.Region != "" && r.SSOSession+r.OrgRole == "" {
		names = []string{t.id.Region}
	}
	named := len(names) > 0
	if !named {
		names = enabledRegions(ctx, t.id)
	}
	var guesses []string
	if len(names) == 0 {
		names, guesses = r.fallback(t)
	}
	var regions []region
	for _, name := range distinct(slices.Concat(names, guesses)) {
		regions = append(regions, region{name, named, !slices.Contains(names, name)})
	}
	return regions
}

// enabledRegions returns nothing if the account will not say, which is common:
// few roles have account:ListRegions.
func enabledRegions(ctx context.Context, id *awsauth.Identity) []string {
	client := account.NewFromConfig(id.Config)
	var names []string
	err := awsauth.Pages(func(page *string) (*string, error) {
		out, err := client.ListRegions(ctx, &account.ListRegionsInput{
			MaxResults: aws.Int32(50), NextToken: page,
			RegionOptStatusContains: []accounttypes.RegionOptStatus{accounttypes.RegionOptStatusEnabled, accounttypes.RegionOptStatusEnabledByDefault},
		})
		if err != nil {
			return nil, err
		}
		for _, r := range out.Regions {
			names = append(names, aws.ToString(r.RegionName))
		}
		return out.NextToken, nil
	})
	if err != nil {
		return nil
	}
	return names
}

// fallback returns the regions that are sure to be enabled or have held clusters,
// and those that only trying can tell.
func (r *run) fallback(t target) (sure, guesses []string) {
	partition := awsauth.PartitionOf(t.id.Config.Region)
	sure, guesses = partition.Regions, append(partition.OptIn, t.id.Config.Region)
	for _, k := range r.known {
		if k.Account == t.account && k.Partition == partition.ID {
			sure = append(sure, k.Region)
		}
	}
	return sure, guesses
}
