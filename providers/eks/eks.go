// Package eks discovers Amazon EKS clusters, in one account or in hundreds.
//
// A scope is one account in one region, "ACCOUNT/REGION", and a cluster's ID is
// its ARN. A denied, failed or interrupted call never yields a complete listing,
// and an account that can no longer be reached yields a warning, so neither can
// prune anything.
package eks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"kcm/internal/aws/eksentry"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Provider finds EKS clusters. The zero value searches every enabled region
// with the ambient credentials.
type Provider struct {
	// Names limits the search to these clusters. One that is found nowhere is a
	// failure, unless ListAll is set and it is among Known: then it is gone.
	Names []string
	// Regions defaults to every enabled region. With Names, it defaults to the
	// configured region where the credentials have one.
	Regions []string
	// Profiles, or with AllProfiles every profile that has credentials, are used
	// in place of the ambient credentials.
	Profiles    []string
	AllProfiles bool

	// RoleARN signs the tokens. If it is in another account than the caller, it
	// is also used to discover. AssumeRoleARN is used to discover and for nothing else.
	RoleARN, AssumeRoleARN string
	// ProxyURL is how kubectl reaches the clusters.
	ProxyURL string
	// Auth is the program that entries run for a token: "kcm", which is the
	// default, "aws" or "aws-iam-authenticator".
	Auth string
	// Command is the path of kcm in those entries. By default $PATH is searched.
	Command string

	// ListAll lists each scope even when Names is set, so that it can be pruned.
	ListAll bool
	// MFA asks for the current code of a device. Calls never overlap. If it is
	// nil, a profile that needs a code fails.
	MFA func(serial string) (string, error)

	// SSOSession searches every account and role of this IAM Identity Center login.
	SSOSession string
	// Accounts are globs that narrow SSOSession or OrgRole by account name or
	// number. Roles are globs that narrow SSOSession by role name.
	Accounts, Roles []string
	// OrgRole searches every active account of the caller's organisation, by
	// assuming the role of this name there.
	OrgRole string

	// Known are the contexts that have been synced before. They tell which
	// accounts are no longer listed, and which regions hold clusters.
	Known []merge.Context

	// ExcludeRegions are globs for regions that are neither searched nor pruned.
	ExcludeRegions []string
	// PreferRoles makes SSOSession give each cluster once, through the first role
	// that may describe it. They are globs, or lists of globs parted by commas,
	// best first. Roles that none matches come last.
	PreferRoles []string
}

// Validate reports options that are malformed or contradict each other. It reads
// no file and makes no call.
func (p *Provider) Validate() error {
	profiles, roles := len(p.Profiles) > 0 || p.AllProfiles, p.RoleARN != "" || p.AssumeRoleARN != ""
	switch {
	case p.AllProfiles && len(p.Profiles) > 0:
		return errors.New("--all-profiles and --profile cannot be used together")
	case p.SSOSession != "" && (profiles || roles || p.OrgRole != ""):
		return errors.New("--sso-session brings its own accounts and roles, " +
			"so it cannot be used with --profile, --all-profiles, --role-arn, --assume-role-arn or --org-role")
	case p.OrgRole != "" && (p.AllProfiles || p.RoleARN != ""):
		return errors.New("--org-role cannot be used with --all-profiles or --role-arn")
	case len(p.Accounts) > 0 && p.SSOSession == "" && p.OrgRole == "":
		return errors.New("--account needs --sso-session or --org-role")
	case len(p.Roles) > 0 && p.SSOSession == "":
		return hint.With(errors.New("--role needs --sso-session"), "to assume a role, use --role-arn")
	case len(p.PreferRoles) > 0 && p.SSOSession == "":
		return errors.New("--prefer-role needs --sso-session")
	case slices.Contains(p.preferences(), ""):
		return hint.With(errors.New("--prefer-role has an empty pattern"), "it looks like 'ReadOnly*,Admin*'")
	case p.OrgRole != "" && !madeOf(p.OrgRole, letters+"+=,.@-_/"):
		return hint.With(fmt.Errorf("--org-role %q is not a role's name", p.OrgRole),
			"give the name alone, such as OrganizationAccountAccessRole")
	case slices.Contains(p.Profiles, ""):
		return errors.New("--profile is empty")
	}
	for _, name := range p.Names {
		if arn, err := eksentry.ParseARN(name); err == nil {
			return hint.With(errors.New("--name takes a cluster's name, not its ARN"), "use --name %s --region %s", arn.Name, arn.Region)
		}
		if !madeOf(name, letters+"-_") || len(name) > 100 || name[0] == '-' || name[0] == '_' {
			return hint.With(fmt.Errorf("--name %q is not the name of an EKS cluster", name), "to match several names, use --include GLOB")
		}
	}
	if err := p.checkRegions(); err != nil {
		return err
	}
	if _, err := compile("--prefer-role", p.preferences()); err != nil {
		return err
	}
	if _, err := compile("--account", p.Accounts); err != nil {
		return err
	}
	if _, err := compile("--role", p.Roles); err != nil {
		return err
	}
	if err := eksentry.CheckRole("--assume-role-arn", p.AssumeRoleARN); err != nil {
		return err
	}
	return p.access().Validate()
}

func (p *Provider) checkRegions() error {
	if _, err := compile("--exclude-region", p.ExcludeRegions); err != nil {
		return err
	}
	for _, pattern := range p.ExcludeRegions {
		if !strings.ContainsAny(pattern, "*?[{") && (pattern == "" || eksentry.CheckRegion(pattern) != nil) {
			return hint.With(fmt.Errorf("--exclude-region %q is not a region", pattern),
				"give one such as me-south-1, or a glob such as 'me-*'")
		}
	}
	for _, region := range p.Regions {
		if region == "" || eksentry.CheckRegion(region) != nil {
			return hint.With(fmt.Errorf("--region %q is not a region", region),
				"a region looks like eu-west-1; leave --region out to search them all")
		}
		if p.excludes(region) {
			return fmt.Errorf("--region names %s, and --exclude-region leaves it out", region)
		}
	}
	return nil
}

func (p *Provider) access() eksentry.Access {
	return eksentry.Access{Auth: p.Auth, Command: p.Command, ProxyURL: p.ProxyURL, RoleARN: p.RoleARN, SSOSession: p.SSOSession}
}

const letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func madeOf(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }

// A filter reports whether any of the names is wanted.
type filter func(names ...string) bool

func compile(flag string, patterns []string) (filter, error) {
	var globs []func(string) bool
	for _, pattern := range patterns {
		g, err := glob.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s %q is not a glob: %w", flag, pattern, err)
		}
		globs = append(globs, g.Match)
	}
	return func(names ...string) bool {
		return len(globs) == 0 || slices.ContainsFunc(globs, func(match func(string) bool) bool { return slices.ContainsFunc(names, match) })
	}, nil
}
