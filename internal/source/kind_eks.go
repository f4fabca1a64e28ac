package source

import (
	"os"

	"kcm/internal/settings"
	"kcm/providers"
	"kcm/providers/eks"
)

func eksKind() Kind {
	p := &eks.Provider{}
	return Kind{
		Name: "eks", Usage: "find Amazon EKS clusters",
		Description: `With no flags it searches every enabled region with the ambient credentials. With
			--name and no --region, it searches the configured region. It needs no AWS CLI, and
			takes the flags of "aws eks update-kubeconfig".`,
		Examples: "kcm sync eks\nkcm sync eks --name api --region eu-west-1 --use\n" +
			"kcm sync eks --all-profiles --prune --save work\nkcm sync eks --sso-session corp --prefer-role 'ReadOnly*,Admin*'",
		Options: []Option{
			option(&p.Names, "names", "name", "look only for the cluster of this `NAME`"),
			option(&p.Regions, "regions", "region", "search this `REGION`"),
			option(&p.ExcludeRegions, "excludeRegions", "exclude-region", "do not search the regions that match this `GLOB`"),
			option(&p.Profiles, "profiles", "profile", "use this AWS `PROFILE`"),
			option(&p.AllProfiles, "allProfiles", "all-profiles", "use every AWS profile"),
			option(&p.RoleARN, "roleArn", "role-arn", "sign tokens as the role of this `ARN`, and discover with it if it is in another account"),
			option(&p.AssumeRoleARN, "assumeRoleArn", "assume-role-arn", "discover as the role of this `ARN`"),
			option(&p.SSOSession, "ssoSession", "sso-session", "search every account and role of the IAM Identity Center login of this `NAME`"),
			option(&p.OrgRole, "orgRole", "org-role", "search the organisation, assuming the role of this `NAME` in each account"),
			option(&p.Accounts, "accounts", "account", "keep only accounts whose name or number matches this `GLOB`"),
			option(&p.Roles, "roles", "role", "keep only Identity Center roles that match this `GLOB`"),
			option(&p.PreferRoles, "preferRoles", "prefer-role", "give each cluster one context, through the first role that matches these `GLOBS` and may see it"),
			option(&p.ProxyURL, "proxyUrl", "proxy-url", "make kubectl reach the clusters through this `URL`"),
			authOption(&p.Auth),
		},
		token: eksToken(),
		build: func(s settings.Source, in Environment) (providers.Provider, error) {
			p.ListAll, p.Command, p.MFA, p.Known = s.Prune, in.Command, in.MFA, in.Known
			return p, nil
		},
		resolve: func(Environment) error {
			if len(p.Profiles) == 0 && !p.AllProfiles && p.SSOSession == "" && os.Getenv("AWS_ACCESS_KEY_ID") == "" {
				p.Profiles = firstSet("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
			}
			if len(p.Names) > 0 && len(p.Regions) == 0 && p.SSOSession+p.OrgRole == "" {
				p.Regions = firstSet("AWS_REGION", "AWS_DEFAULT_REGION")
			}
			return nil
		},
	}
}

func authOption(value *string) Option {
	return option(value, "auth", "auth", "`kcm|aws|aws-iam-authenticator` the program that kubectl runs for an EKS token; kcm by default")
}

func firstSet(variables ...string) []string {
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			return []string{value}
		}
	}
	return nil
}

func eksToken() *TokenCommand {
	return &TokenCommand{
		Usage: "print a token for an EKS cluster",
		Description: `Synced contexts run this command whenever kubectl needs a token. It prints an
ExecCredential, in the version that kubectl asks for.

Tokens and role sessions are kept in private files, so most calls need no
network. A profile named here wins over exported keys. An MFA code is asked for
on the terminal.`,
		Examples: `kcm token eks --cluster-name prod --region eu-west-1
kcm token eks --cluster-name prod --profile work --role-arn arn:aws:iam::111122223333:role/admin
kcm token eks --cluster-name prod --sso-session corp --account 111122223333 --sso-role Admin`,
		Flags: []TokenFlag{
			{Name: "cluster-name", Usage: "the cluster's `NAME`"},
			{Name: "cluster-id", Usage: "the `ID` of a local cluster on an Outpost"},
			{Name: "region", Usage: "the cluster's `REGION` (default: the configured one)"},
			{Name: "profile", Usage: "sign with this AWS `PROFILE`"},
			{Name: "role-arn", Aliases: []string{"role"}, Usage: "assume the role with this `ARN`, and sign with it"},
			{Name: "sso-session", Usage: "sign with the Identity Center login of this `NAME`"},
			{Name: "account", Usage: "the account's `NUMBER`, for --sso-session"},
			{Name: "sso-role", Usage: "the role's `NAME`, for --sso-session"},
		},
		Expires: true,
	}
}
