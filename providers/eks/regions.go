package eks

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/account"
	accounttypes "github.com/aws/aws-sdk-go-v2/service/account/types"

	"kcm/internal/aws/awsauth"
	"kcm/internal/text/hint"
)

// A region is one to search, and the reason for that.
type region struct {
	name string
	// A named region was asked for. A guessed one may not even be enabled.
	named, guessed bool
}

// regions returns those to search for a target.
func (r *run) regions(ctx context.Context, t target) ([]region, error) {
	names := distinct(r.Regions)
	if len(names) == 0 && len(r.Names) > 0 && t.id.Region != "" && r.SSOSession+r.OrgRole == "" && !r.excludes(t.id.Region) {
		names = []string{t.id.Region}
	}
	named := len(names) > 0
	switch {
	case named:
	case t.usesFIPS():
		names = fipsRegions(awsauth.PartitionOf(t.id.Config.Region))
	default:
		names = enabledRegions(ctx, t.id)
	}
	var guesses []string
	if len(names) == 0 {
		names, guesses = r.fallback(t)
	}
	wanted := slices.DeleteFunc(distinct(slices.Concat(names, guesses)), r.excludes)
	if len(wanted) == 0 {
		return nil, hint.With(errors.New("--exclude-region leaves no region to search"), "exclude fewer")
	}
	var regions []region
	for _, name := range wanted {
		if named || r.occupied[name] || !r.watch.skips(name) {
			regions = append(regions, region{name, named, !slices.Contains(names, name)})
		}
	}
	return regions, nil
}

// excludes reports whether --exclude-region matches a region.
func (p *Provider) excludes(region string) bool {
	matches, _ := compile("--exclude-region", p.ExcludeRegions) // Validate has compiled them.
	return len(p.ExcludeRegions) > 0 && matches(region)
}

func (t target) usesFIPS() bool {
	return t.client.Options().EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled
}

// fipsRegions returns where EKS has a FIPS endpoint. No account can turn these off.
func fipsRegions(partition awsauth.Partition) []string {
	if partition.ID == "aws" {
		return []string{"us-east-1", "us-east-2", "us-west-1", "us-west-2"}
	}
	return partition.Regions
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
