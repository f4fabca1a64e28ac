package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	orgtypes "github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"kcm/internal/aws/awsauth"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// walkSession starts a search for each account and role of an Identity Center login.
func (r *run) walkSession(ctx context.Context) error {
	session, err := r.loader.Session(ctx, r.SSOSession)
	if err != nil {
		return err
	}
	listed, err := session.Accounts(ctx)
	if err != nil {
		return err
	}
	access := r.access().WithEnvironment()
	origin := fmt.Sprintf("sso-session %q", r.SSOSession)
	wantsRole, _ := compile("--role", r.Roles) // Validate has compiled them.
	// roleOf returns the role of a context that this run would have found.
	roleOf := func(k knownCluster) (string, bool) {
		role, ok := strings.CutPrefix(k.Identity, access.Identity())
		return role, ok && wantsRole(role)
	}
	accounts, err := r.choose(listed, origin, func(k knownCluster) bool {
		_, ok := roleOf(k)
		return ok
	})
	if err != nil {
		return err
	}

	offered := make([][]string, len(accounts))
	unanswered := make([]error, len(accounts))
	each(accounts, parallelIdentities, func(i int, account awsauth.Account) {
		if offered[i], unanswered[i] = session.Roles(ctx, account.ID); unanswered[i] != nil {
			r.report(merge.Listing{Scope: account.ID, Err: unanswered[i]})
			return
		}
		r.reportLost(origin, func(k knownCluster) (string, bool) {
			if k.Account != account.ID {
				return "", false
			}
			role, ok := roleOf(k)
			return "role " + role + " in ", ok && !slices.Contains(offered[i], role)
		})
		var targets []target
		for _, role := range r.byPreference(offered[i]) {
			if wantsRole(role) {
				t := target{id: session.Role(account.ID, role), access: access, account: account.ID, walked: true}
				t.access.SSORole, t.access.AccountName = role, account.Name
				targets = append(targets, t)
			}
		}
		if len(r.PreferRoles) > 0 && len(targets) > 0 {
			r.start(ctx, func() { r.search(ctx, targets...) })
			return
		}
		for _, t := range targets {
			r.start(ctx, func() { r.search(ctx, t) })
		}
	})
	if roles := distinct(slices.Concat(offered...)); len(r.Roles) > 0 && !wantsRole(roles...) && cmp.Or(unanswered...) == nil {
		return hint.With(fmt.Errorf("no role of %s matches --role", origin), "the roles are: %s", text.Safe(text.List(roles, 10)))
	}
	return nil
}

// walkOrganisation starts a search for each active account. lister lists them,
// and caller assumes the role in each, as it will for a token.
func (r *run) walkOrganisation(ctx context.Context, lister *awsauth.Identity, caller target) error {
	listed, err := activeAccounts(ctx, lister)
	if err != nil {
		return err
	}
	partition := awsauth.PartitionOf(caller.id.Config.Region).ID
	member := func(account string) target {
		t := target{access: caller.access, account: account, walked: true}
		t.access.RoleARN = fmt.Sprintf("arn:%s:iam::%s:role/%s", partition, account, strings.TrimPrefix(r.OrgRole, "/"))
		return t
	}
	accounts, err := r.choose(listed, "the organisation", func(k knownCluster) bool { return k.Identity == member(k.Account).access.Identity() })
	if err != nil {
		return err
	}
	for _, account := range accounts {
		r.start(ctx, func() {
			t := member(account.ID)
			t.id, t.access.AccountName = caller.id.Assume(t.access.RoleARN, sessionName), account.Name
			switch _, err := t.id.Credentials(ctx); {
			case awsauth.Denied(err) && account.ID == caller.account:
				// AWS makes the role in member accounts only.
				t.id, t.access.RoleARN = caller.id, ""
			case awsauth.Denied(err):
				r.report(merge.Listing{Scope: account.ID, Err: hint.With(err,
					"create the role there, as an invited account lacks it, or choose the accounts with --account")})
				return
			}
			r.search(ctx, t)
		})
	}
	return nil
}

func activeAccounts(ctx context.Context, id *awsauth.Identity) ([]awsauth.Account, error) {
	client := organizations.NewFromConfig(id.Config)
	var accounts []awsauth.Account
	err := awsauth.Pages(func(page *string) (*string, error) {
		out, err := client.ListAccounts(ctx, &organizations.ListAccountsInput{NextToken: page})
		if err != nil {
			return nil, err
		}
		for _, a := range out.Accounts {
			if cmp.Or(a.State, orgtypes.AccountState(a.Status)) == orgtypes.AccountStateActive {
				accounts = append(accounts, awsauth.Account{ID: aws.ToString(a.Id), Name: aws.ToString(a.Name)})
			}
		}
		return out.NextToken, nil
	})
	if err == nil {
		return accounts, nil
	}
	err = fmt.Errorf("cannot list the organisation's accounts: %w", awsauth.Explain(err))
	if awsauth.Denied(err) || awsauth.Code(err) == "AWSOrganizationsNotInUseException" {
		err = hint.With(err, "--org-role needs organizations:ListAccounts in the management account or a delegated administrator")
	}
	return nil, err
}

// choose applies --account. It reports the accounts that are no longer listed,
// among those of the contexts that came from this origin.
func (r *run) choose(listed []awsauth.Account, origin string, cameFrom func(knownCluster) bool) ([]awsauth.Account, error) {
	wants, _ := compile("--account", r.Accounts) // Validate has compiled them.
	var chosen []awsauth.Account
	var names []string
	exists := map[string]bool{}
	for _, a := range listed {
		if !exists[a.ID] && wants(a.ID, a.Name) {
			chosen = append(chosen, a)
		}
		exists[a.ID], names = true, append(names, cmp.Or(a.Name, a.ID))
	}
	r.reportLost(origin, func(k knownCluster) (string, bool) {
		return "", !exists[k.Account] && cameFrom(k) && wants(k.Account, k.Facts["accountName"])
	})
	switch {
	case len(listed) == 0:
		return nil, hint.With(errors.New(origin+" lists no account"),
			"check that this is the right login, and ask its administrator for access")
	case len(chosen) == 0:
		return nil, hint.With(fmt.Errorf("no account of %s matches --account", origin),
			"the accounts are: %s", text.Safe(text.List(distinct(names), 10)))
	}
	return chosen, nil
}

// reportLost warns of the contexts that can no longer be reached, and marks them
// stale. lost picks them, and says what in their account is missing, if not the whole of it.
func (r *run) reportLost(origin string, lost func(knownCluster) (part string, ok bool)) {
	type loss struct{ account, what string }
	stale := map[loss][]merge.Stale{}
	for _, k := range r.known {
		if part, ok := lost(k); ok && k.Provider == providerName {
			l := loss{k.Account, part + accountLabel(k.Account, k.Facts["accountName"])}
			stale[l] = append(stale[l], merge.Stale{ID: k.ID, Identity: k.Identity, Reason: "its account or role is no longer listed"})
		}
	}
	for _, l := range slices.SortedFunc(maps.Keys(stale), func(a, b loss) int { return strings.Compare(a.what, b.what) }) {
		warning := fmt.Sprintf("%s no longer lists %s; kept %s, because lost access does not mean that a cluster is gone",
			origin, l.what, text.Count(len(stale[l]), "context"))
		r.report(merge.Listing{Scope: l.account, Warning: text.Safe(warning), Stale: stale[l]})
	}
}

func accountLabel(id, name string) string {
	if name == "" {
		return "account " + id
	}
	return fmt.Sprintf("account %s (%s)", id, name)
}
