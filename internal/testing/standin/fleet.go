package standin

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// These name the ways into a fleet.
const (
	// FleetSession is for --sso-session, and FleetRole is its role in each account.
	FleetSession, FleetRole = "corp", "Admin"
	// FleetOrgRole is for --org-role, with [DefaultKey].
	FleetOrgRole = "OrganizationAccountAccessRole"
)

// A Fleet is the size of a made-up company.
type Fleet struct {
	// Accounts defaults to 1. The first is [DefaultAccount].
	Accounts int
	// Regions is how many each account has enabled: at most 17, which is the default.
	Regions int
	// Clusters are spread evenly over the accounts and their regions.
	Clusters int
	// MoreRoles are offered in each account beside [FleetRole].
	MoreRoles []string
}

// AddFleet adds the accounts and clusters, and returns the clusters. The accounts
// form an organisation that [DefaultAccount] manages. Identity Center offers
// [FleetRole] in each, and the AWS files under home get [FleetSession], logged in.
func (s *Server) AddFleet(f Fleet, home string) ([]Cluster, error) {
	all := Regions("aws")
	f.Accounts, f.Regions = cmp.Or(f.Accounts, 1), cmp.Or(f.Regions, len(all))
	if f.Accounts < 0 || f.Regions < 0 || f.Regions > len(all) {
		return nil, fmt.Errorf("a fleet needs an account or more, and from 1 to %d regions", len(all))
	}
	// Even a small fleet has the default region.
	first := slices.Index(all, DefaultRegion)
	regions := slices.Concat(all[first:], all[:first])[:f.Regions]
	teams := []string{"platform", "payments", "search", "data", "mobile", "identity", "ml", "edge"}
	stages := []string{"prod", "staging", "dev"}
	services := []string{"api", "web", "batch", "ingest", "tools"}

	ids := []string{DefaultAccount}
	for i := 1; i < f.Accounts; i++ {
		ids = append(ids, fmt.Sprintf("2000%08d", i))
	}
	for i, id := range ids {
		name := numbered(teams[i/len(stages)%len(teams)]+"-"+stages[i%len(stages)], i/(len(teams)*len(stages)))
		s.AddAccount(Account{ID: id, Name: name, Regions: regions})
		s.Assign(id, append([]string{FleetRole}, f.MoreRoles...)...)
	}
	s.SetOrganization(DefaultAccount)
	var clusters []Cluster
	for i := range f.Clusters {
		account, nth := i%f.Accounts, i/f.Accounts
		clusters = append(clusters, s.AddCluster(Cluster{
			Account: ids[account], Region: regions[(account+nth)%len(regions)],
			Name: numbered(services[nth%len(services)], nth/len(services)),
			Tags: map[string]string{"env": stages[account%len(stages)]},
		}))
	}

	if _, err := s.LogIn(home, FleetSession, loginLife); err != nil {
		return nil, err
	}
	config, err := os.OpenFile(filepath.Join(home, ".aws", "config"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = config.WriteString("\n" + SSOConfig(FleetSession))
	return clusters, errors.Join(err, config.Close())
}

// numbered tells apart the rounds through a list of names.
func numbered(name string, round int) string {
	if round == 0 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, round+1)
}
