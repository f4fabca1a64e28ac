package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/settings"
	"kcm/internal/text/hint"
)

// shapingFlags describe one source, so they mean nothing to a bare "kcm sync".
var shapingFlags = []string{"include", "exclude", "tag", "namespace", "name-template", "alias", "user-alias", "save"}

// syncFlags adds to a provider's own flags those that every provider has.
func syncFlags(own ...cli.Flag) []cli.Flag {
	return changeFlags(append(own,
		listFlag("include", "keep only clusters whose name matches this `GLOB`"),
		listFlag("exclude", "leave out clusters whose name matches this `GLOB`"),
		listFlag("tag", "keep only clusters with this tag, as `KEY=VALUE`; the value may be a glob"),
		namespaceFlag("give new contexts this `NAMESPACE`"),
		&cli.StringFlag{Name: "name-template", Usage: "name new contexts by this `TEMPLATE`, such as '{{.Cluster}}-{{.Region}}'"},
		&cli.StringFlag{Name: "alias", Usage: "give the one cluster's context this `NAME`"},
		&cli.StringFlag{Name: "user-alias", Usage: "give the one cluster's user this `NAME`"},
		&cli.BoolFlag{Name: "prune", Usage: "remove synced contexts whose cluster no longer exists"},
		&cli.BoolFlag{Name: "adopt", Usage: "take over entries that other tools wrote for these clusters"},
		&cli.BoolFlag{Name: "force", Usage: "take the provider's values over your own edits"},
		useFlag(), yesFlag(),
		&cli.StringFlag{Name: "save", Usage: "keep this sync in the settings as source `NAME`"},
	)...)
}

func withCommonFlags(c *invocation, s settings.Source) (settings.Source, error) {
	if c.IsSet("source") {
		return s, errors.New("--source runs a saved source, so it cannot be used with a provider")
	}
	globs := func(flag string) (list []settings.Glob) {
		for _, g := range c.StringSlice(flag) {
			list = append(list, settings.Glob(g))
		}
		return list
	}
	s.Include, s.Exclude = globs("include"), globs("exclude")
	s.Namespace, s.NameTemplate, s.Alias, s.UserAlias = c.String("namespace"), c.String("name-template"), c.String("alias"), c.String("user-alias")
	s.Prune, s.Adopt = c.Bool("prune"), c.Bool("adopt")
	for _, tag := range c.StringSlice("tag") {
		key, value, ok := strings.Cut(tag, "=")
		if !ok || key == "" {
			return s, hint.With(fmt.Errorf("--tag %q is not KEY=VALUE", tag), "for any value, use 'KEY=*'")
		}
		if other, twice := s.Tags[key]; twice && string(other) != value {
			return s, hint.With(fmt.Errorf("--tag names %q twice, and a cluster must have every tag", key), "for either value, use '%s={%s,%s}'", key, other, value)
		}
		if s.Tags == nil {
			s.Tags = map[string]settings.Glob{}
		}
		s.Tags[key] = settings.Glob(value)
	}
	return s, nil
}

func providerCommands() []*cli.Command {
	return []*cli.Command{eksCommand(), gkeCommand(), aksCommand(), terraformCommand(), fileCommand()}
}

func authFlag() cli.Flag {
	return &cli.StringFlag{Name: "auth", Usage: "`kcm|aws|aws-iam-authenticator` the program that kubectl runs for an EKS token; kcm by default"}
}

func eksCommand() *cli.Command {
	return &cli.Command{
		Name: "eks", Usage: "find Amazon EKS clusters",
		Description: `With no flags it searches every enabled region with the ambient credentials. With
			--name and no --region, it searches the configured region. It needs no AWS CLI, and
			takes the flags of "aws eks update-kubeconfig".`,
		UsageText: "kcm sync eks\nkcm sync eks --name api --region eu-west-1 --use\nkcm sync eks --all-profiles --prune --save work\nkcm sync eks --sso-session corp --role 'ReadOnly*'",
		Flags: syncFlags(
			listFlag("name", "look only for the cluster of this `NAME`"),
			listFlag("region", "search this `REGION`"),
			listFlag("profile", "use this AWS `PROFILE`"),
			&cli.BoolFlag{Name: "all-profiles", Usage: "use every AWS profile"},
			&cli.StringFlag{Name: "role-arn", Usage: "sign tokens as the role of this `ARN`, and discover with it if it is in another account"},
			&cli.StringFlag{Name: "assume-role-arn", Usage: "discover as the role of this `ARN`"},
			&cli.StringFlag{Name: "sso-session", Usage: "search every account and role of the IAM Identity Center login of this `NAME`"},
			&cli.StringFlag{Name: "org-role", Usage: "search the organisation, assuming the role of this `NAME` in each account"},
			listFlag("account", "keep only accounts whose name or number matches this `GLOB`"),
			listFlag("role", "keep only Identity Center roles that match this `GLOB`"),
			&cli.StringFlag{Name: "proxy-url", Usage: "make kubectl reach the clusters through this `URL`"},
			authFlag()),
		Action: action(func(c *invocation) error {
			return syncOne(c, settings.Source{
				Provider: "eks", Names: c.StringSlice("name"), Regions: c.StringSlice("region"),
				Profiles: c.StringSlice("profile"), AllProfiles: c.Bool("all-profiles"),
				RoleARN: c.String("role-arn"), AssumeRoleARN: c.String("assume-role-arn"),
				SSOSession: c.String("sso-session"), OrgRole: c.String("org-role"),
				Accounts: c.StringSlice("account"), Roles: c.StringSlice("role"),
				ProxyURL: c.String("proxy-url"), Auth: c.String("auth"),
			})
		}),
	}
}

func gkeCommand() *cli.Command {
	return &cli.Command{
		Name: "gke", Usage: "find Google Kubernetes Engine clusters",
		Description: "It uses your existing Google login, and by default the configured project.",
		UsageText:   "kcm sync gke --project shop-dev --project shop-prod\nkcm sync gke --all-projects --prune",
		Flags: syncFlags(
			listFlag("project", "search this `PROJECT`"),
			&cli.BoolFlag{Name: "all-projects", Usage: "search every project that you can see"},
			&cli.BoolFlag{Name: "dns-endpoint", Usage: "use each cluster's DNS endpoint"},
			&cli.BoolFlag{Name: "internal-ip", Usage: "use each cluster's private address"}),
		Action: action(func(c *invocation) error {
			return syncOne(c, settings.Source{
				Provider: "gke", Projects: c.StringSlice("project"), AllProjects: c.Bool("all-projects"),
				DNSEndpoint: c.Bool("dns-endpoint"), InternalIP: c.Bool("internal-ip"),
			})
		}),
	}
}

func aksCommand() *cli.Command {
	return &cli.Command{
		Name: "aks", Usage: "find Azure Kubernetes Service clusters",
		Description: `It uses your existing "az login", and by default the current subscription.`,
		UsageText:   "kcm sync aks\nkcm sync aks --all-subscriptions --prune",
		Flags: syncFlags(
			listFlag("subscription", "search this `SUBSCRIPTION`"),
			&cli.BoolFlag{Name: "all-subscriptions", Usage: "search every subscription that you can see"},
			&cli.StringFlag{Name: "login", Usage: "make kubelogin use this `MODE`; azurecli by default"}),
		Action: action(func(c *invocation) error {
			return syncOne(c, settings.Source{
				Provider: "aks", Subscriptions: c.StringSlice("subscription"), AllSubscriptions: c.Bool("all-subscriptions"), Login: c.String("login"),
			})
		}),
	}
}

func terraformCommand() *cli.Command {
	return &cli.Command{
		Name: "terraform", Usage: "find EKS, GKE and AKS clusters in a Terraform or OpenTofu state", ArgsUsage: "[DIR]",
		Description: "It asks tofu or terraform for the state of DIR, or of this folder, and calls no cloud itself.",
		UsageText:   "kcm sync terraform infra/prod\nkcm sync terraform --state terraform.tfstate\nterraform show -json | kcm sync terraform --state -",
		Flags: syncFlags(
			&cli.StringFlag{Name: "state", Usage: "read this `FILE`, a raw state or the output of \"show -json\"; - is standard input"},
			listFlag("profile", "sign EKS tokens with this AWS `PROFILE`"),
			&cli.StringFlag{Name: "role-arn", Usage: "sign EKS tokens as the role of this `ARN`"},
			authFlag()),
		Action: action(func(c *invocation) error {
			return syncOne(c, settings.Source{
				Provider: "terraform", Dir: c.Args().First(), State: c.String("state"),
				Profiles: c.StringSlice("profile"), RoleARN: c.String("role-arn"), Auth: c.String("auth"),
			})
		}),
	}
}

func fileCommand() *cli.Command {
	return &cli.Command{
		Name: "file", Usage: "keep a folder of kubeconfigs merged", ArgsUsage: "GLOB...",
		Description: "Quote the glob, so that a saved source finds later files and --prune notices deleted ones.",
		UsageText:   "kcm sync file '~/clusters/*.yaml' --prune --save lab",
		Flags:       syncFlags(),
		Action: action(func(c *invocation) error {
			return syncOne(c, settings.Source{Provider: "file", Files: c.Args().Slice()})
		}),
	}
}
