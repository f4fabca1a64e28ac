package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sso"

	"kcm/internal/aws/eksentry"
	"kcm/internal/host/stamp"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A Session is a login to IAM Identity Center.
type Session struct {
	// Name is empty for a profile of the older kind, which has a start URL of its own.
	Name     string
	StartURL string

	profile string
	scopes  []string
	// file holds the login, if it was found there and not by its name.
	file string
	// moved means that the start URL leads to another region than the config file names.
	moved  bool
	loader *Loader
	// config is for the portal's region, and base for the accounts behind it.
	config aws.Config
	base   *Identity
	portal *sso.Client

	mu    sync.Mutex
	token ssoToken
}

// Session returns the login of an [sso-session] section. It makes no call.
func (l *Loader) Session(ctx context.Context, name string) (*Session, error) {
	catalogue, err := ReadCatalogue()
	if err != nil {
		return nil, err
	}
	configFile, _ := Files()
	keys, ok := catalogue.sessions[name]
	if !ok {
		err = fmt.Errorf("there is no sso-session %q in %s", name, configFile)
		if names := catalogue.SessionNames(); len(names) > 0 {
			return nil, hint.With(err, "it has %s", text.Safe(text.List(names, 5)))
		}
		return nil, cmp.Or(catalogue.fault, hint.With(err, "add a section [sso-session %s] with sso_start_url and sso_region", text.Safe(name)))
	}
	if keys["sso_start_url"] == "" || keys["sso_region"] == "" {
		return nil, hint.With(fmt.Errorf("sso-session %q needs both sso_start_url and sso_region", name), "add them in %s", configFile)
	}
	session, err := l.sessionAt(ctx, name, keys.word("sso_start_url"), keys.word("sso_region"))
	if err != nil {
		return nil, err
	}
	session.scopes = strings.FieldsFunc(tidy(keys["sso_registration_scopes"]), func(r rune) bool { return r == ',' || r == ' ' })
	return session, nil
}

// sessionAt returns a login that the config file need not have.
func (l *Loader) sessionAt(ctx context.Context, name, startURL, region string) (*Session, error) {
	s, err := loadSettings(ctx, "")
	if err != nil {
		return nil, err
	}
	base, err := l.anonymous(s)
	if err != nil {
		return nil, err
	}
	base.Config.Region = cmp.Or(region, base.Config.Region)
	session := l.newSession(name, startURL, base.Config.Region, base.Config)
	session.base = base
	return session, nil
}

// SessionOf returns the login that a profile rests on. With no name, that is the
// ambient profile's, or else the only one that is configured.
func (l *Loader) SessionOf(ctx context.Context, profile string) (*Session, error) {
	s, err := loadSettings(ctx, cmp.Or(profile, eksentry.AmbientProfile()))
	if err != nil {
		return nil, err
	}
	switch p := &s.profile; {
	case p.SSOSessionName != "":
		return l.Session(ctx, p.SSOSessionName)
	case p.SSOStartURL != "":
		base, err := l.anonymous(s)
		if err != nil {
			return nil, err
		}
		return l.profileSession(p, base.Config)
	case profile != "":
		return nil, hint.With(fmt.Errorf("profile %q does not use IAM Identity Center", profile), "it needs no login from kcm")
	}
	catalogue, err := ReadCatalogue()
	if err != nil {
		return nil, err
	}
	switch names := catalogue.SessionNames(); len(names) {
	case 0:
		configFile, _ := Files()
		return nil, hint.With(fmt.Errorf("there is no sso-session in %s", configFile),
			`run "kcm login --start-url URL" with the address of your company's AWS portal`)
	case 1:
		return l.Session(ctx, names[0])
	default:
		return nil, hint.With(errors.New("there is more than one sso-session"),
			"choose with --sso-session: %s", text.Safe(text.List(names, 10)))
	}
}

// SessionNames returns the name of each [sso-session].
func (c Catalogue) SessionNames() []string { return slices.Sorted(maps.Keys(c.sessions)) }

func (l *Loader) profileSession(p *config.SharedConfig, cfg aws.Config) (*Session, error) {
	if p.SSOStartURL == "" || p.SSORegion == "" {
		return nil, misconfigured(p.Profile, "it needs an sso_session that has sso_start_url and sso_region")
	}
	s := l.newSession(p.SSOSessionName, p.SSOStartURL, p.SSORegion, cfg)
	s.profile = p.Profile
	return s, nil
}

func (l *Loader) newSession(name, startURL, region string, cfg aws.Config) *Session {
	cfg.Region = region
	return &Session{Name: name, StartURL: startURL, loader: l, config: cfg, portal: sso.NewFromConfig(cfg)}
}

func (s *Session) label() string {
	return fmt.Sprintf("the Identity Center login %q", cmp.Or(s.Name, s.StartURL))
}

// loginCommand returns the command line that logs in. configFile is empty for the
// usual one.
func (s *Session) loginCommand(configFile string) string {
	command := text.Line([]string{"kcm", "login", "--sso-session", s.Name})
	if s.Name == "" {
		command = text.Line([]string{"kcm", "login", "--profile", s.profile})
	}
	if configFile != "" {
		command = text.WithPathVariable("AWS_CONFIG_FILE", configFile, command)
	}
	return text.Safe(command)
}

// needsLogin names the command that ends a state such as "has expired".
func (s *Session) needsLogin(state string) error {
	// The variable may come from a kubeconfig's exec block, and not from the shell.
	configFile := eksentry.Access{}.WithEnvironment().ConfigFile
	needed := &LoginNeeded{Session: s, state: state, stamp: stamp.Content(s.tokenFile())}
	return hint.With(needed, `run "%s"`, s.loginCommand(configFile))
}

// refusal explains an error of the portal.
func (s *Session) refusal(doing string, err error) error {
	if Code(err) == "UnauthorizedException" {
		return s.needsLogin("has expired or was ended")
	}
	return fmt.Errorf("cannot %s: %w", doing, Explain(err))
}

// An Account is one that a login or an organisation lists.
type Account struct{ ID, Name string }

// maxPages ends a list whose pages never do.
const maxPages = 5000

// Pages calls fetch with each page's token, starting with nil, until it returns none.
func Pages(fetch func(token *string) (next *string, err error)) error {
	var token *string
	for range maxPages {
		next, err := fetch(token)
		if err != nil || aws.ToString(next) == "" {
			return err
		}
		if *next == aws.ToString(token) {
			break
		}
		token = next
	}
	return hint.With(errors.New("the list has no last page"), "%s", hint.Of(ErrNotAWS))
}

// Accounts lists the accounts that the login has a role in.
func (s *Session) Accounts(ctx context.Context) ([]Account, error) {
	token, err := s.accessToken(ctx)
	if err != nil {
		return nil, err
	}
	var accounts []Account
	err = Pages(func(page *string) (*string, error) {
		out, err := s.portal.ListAccounts(ctx, &sso.ListAccountsInput{AccessToken: &token, MaxResults: aws.Int32(100), NextToken: page})
		if err != nil {
			return nil, s.refusal("list the accounts of "+s.label(), err)
		}
		for _, a := range out.AccountList {
			accounts = append(accounts, Account{aws.ToString(a.AccountId), aws.ToString(a.AccountName)})
		}
		return out.NextToken, nil
	})
	return accounts, err
}

// Roles lists the login's roles in an account.
func (s *Session) Roles(ctx context.Context, account string) ([]string, error) {
	token, err := s.accessToken(ctx)
	if err != nil {
		return nil, err
	}
	var roles []string
	err = Pages(func(page *string) (*string, error) {
		in := &sso.ListAccountRolesInput{AccessToken: &token, AccountId: &account, MaxResults: aws.Int32(100), NextToken: page}
		out, err := s.portal.ListAccountRoles(ctx, in)
		if err != nil {
			return nil, s.refusal("list the account's roles", err)
		}
		for _, r := range out.RoleList {
			roles = append(roles, aws.ToString(r.RoleName))
		}
		return out.NextToken, nil
	})
	return roles, err
}

// Role returns the identity of a role in an account, for a session from
// [Loader.Session]. It makes no call.
func (s *Session) Role(account, role string) *Identity { return s.base.with(s.source(account, role)) }

func (s *Session) source(account, role string) *source {
	label := text.Safe(fmt.Sprintf("role %s in account %s", role, account))
	return s.loader.share(&source{
		name: stamp.Digest("sso", s.tokenFile(), s.StartURL, account, role), label: label, account: account, session: s,
		// These are kept in a sync too: each takes one of the portal's few calls a second.
		files: []string{s.tokenFile()}, keep: true,
		renew: func(ctx context.Context) error {
			_, err := s.accessToken(ctx)
			return err
		},
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			token, err := s.accessToken(ctx)
			if err != nil {
				return aws.Credentials{}, err
			}
			out, err := s.portal.GetRoleCredentials(ctx, &sso.GetRoleCredentialsInput{AccessToken: &token, AccountId: &account, RoleName: &role})
			switch {
			case Denied(err), Code(err) == "ResourceNotFoundException":
				return aws.Credentials{}, hint.With(s.refusal("use "+label, err), "check that Identity Center still assigns you that role")
			case err != nil:
				return aws.Credentials{}, s.refusal("use "+label, err)
			case out.RoleCredentials == nil:
				return aws.Credentials{}, ErrNotAWS
			}
			c := out.RoleCredentials
			return aws.Credentials{
				AccessKeyID:     aws.ToString(c.AccessKeyId),
				SecretAccessKey: aws.ToString(c.SecretAccessKey),
				SessionToken:    aws.ToString(c.SessionToken),
				CanExpire:       true, Expires: time.UnixMilli(c.Expiration),
			}, nil
		},
	})
}
