package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/logincreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/signin"

	"kcm/internal/aws/credcache"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

var errNoSource = errors.New("has no credentials")

// A chain picks sources in the order that the SDK does.
type chain struct {
	loader *Loader
	config aws.Config
	env    config.EnvConfig
}

func (c chain) ambient(s settings) (*source, error) {
	switch {
	case c.env.Credentials.HasKeys():
		return c.exported()
	case c.env.WebIdentityTokenFilePath != "" && c.env.RoleARN == "":
		return nil, hint.With(errors.New("AWS_WEB_IDENTITY_TOKEN_FILE is set without AWS_ROLE_ARN"), "set both, or neither")
	case c.env.WebIdentityTokenFilePath != "":
		return c.webIdentity(c.env.WebIdentityTokenFilePath, role{arn: c.env.RoleARN, session: c.env.RoleSessionName}), nil
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		return nil, hint.With(errors.New("AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY"), "set both, or neither")
	case s.broken != nil:
		return nil, s.broken
	}
	src, err := c.profile(&s.profile)
	switch {
	case !errors.Is(err, errNoSource) || s.profile.RoleARN != "":
		return src, err
	case c.env.ContainerCredentialsRelativePath+c.env.ContainerCredentialsEndpoint != "":
		return c.container()
	}
	return c.instance(noCredentials), nil
}

func noCredentials() error {
	err := errors.New("no AWS credentials were found")
	catalogue, _ := ReadCatalogue() // It only improves the hint.
	if profiles := catalogue.Profiles(); len(profiles) > 0 {
		return hint.With(err, "name a profile with --profile or AWS_PROFILE: %s", text.Safe(text.List(profiles, 5)))
	}
	if sessions := catalogue.sessionNames(); len(sessions) > 0 {
		return hint.With(err, `run "kcm login", then "kcm sync eks --sso-session %s"`, text.Safe(text.Word(sessions[0])))
	}
	return hint.With(err, `export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set up a profile ("aws configure") and name it with --profile`)
}

func (c chain) profile(p *config.SharedConfig) (*source, error) {
	r := role{arn: p.RoleARN, session: p.RoleSessionName, externalID: p.ExternalID, mfaSerial: p.MFASerial, duration: aws.ToDuration(p.RoleDurationSeconds)}
	var src *source
	var err error
	switch {
	case p.Source != nil:
		src, err = c.profile(p.Source)
	case p.Credentials.HasKeys():
		src = static(fmt.Sprintf("the keys of profile %q", p.Profile), p.Credentials)
	case p.CredentialSource != "":
		src, err = c.named(p)
	case p.WebIdentityTokenFile != "":
		return c.webIdentity(p.WebIdentityTokenFile, r), nil
	case p.SSOSessionName+p.SSOStartURL+p.SSOAccountID != "":
		src, err = c.sso(p)
	case p.LoginSession != "":
		src, err = c.consoleLogin(p)
	case p.CredentialProcess != "":
		src = c.process(p)
	default:
		err = hint.With(fmt.Errorf("profile %q %w", p.Profile, errNoSource),
			"give it keys, an Identity Center role, or a role_arn with a source_profile or credential_source; to use the machine's own role, name no profile")
	}
	if err != nil || r.arn == "" {
		return src, err
	}
	return c.loader.assume(c.config, src, r), nil
}

// named returns the source that credential_source names.
func (c chain) named(p *config.SharedConfig) (*source, error) {
	missing := func(what string) error {
		return hint.With(fmt.Errorf("profile %q takes its credentials from %s", p.Profile, what), "check its credential_source")
	}
	switch p.CredentialSource {
	case "Environment":
		if !c.env.Credentials.HasKeys() {
			return nil, missing("the environment, which holds no keys")
		}
		return c.exported()
	case "EcsContainer":
		if c.env.ContainerCredentialsRelativePath+c.env.ContainerCredentialsEndpoint == "" {
			return nil, missing("a container, and this is none")
		}
		return c.container()
	case "Ec2InstanceMetadata":
		return c.instance(func() error { return missing("EC2 instance metadata, which gave none") }), nil
	}
	return nil, misconfigured(p.Profile, "credential_source must be Environment, EcsContainer or Ec2InstanceMetadata")
}

func (c chain) exported() (*source, error) {
	keys := c.env.Credentials
	// The AWS CLI and aws-vault export these beside temporary keys.
	expires, err := time.Parse(time.RFC3339, cmp.Or(os.Getenv("AWS_CREDENTIAL_EXPIRATION"), os.Getenv("AWS_SESSION_EXPIRATION")))
	if err == nil && keys.SessionToken != "" {
		keys.CanExpire, keys.Expires = true, expires
	}
	if keys.Expired() {
		return nil, hint.With(fmt.Errorf("the exported AWS keys expired at %s", expires.Format(time.RFC3339)), "export new ones, or unset them and use a profile")
	}
	return static("the exported AWS keys", keys), nil
}

func static(label string, keys aws.Credentials) *source {
	return &source{
		name: credcache.Digest("keys", keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken), label: label,
		fetch: func(context.Context) (aws.Credentials, error) { return keys, nil },
	}
}

// process is never kept on disk: only running the program tells whose keys it gives.
func (c chain) process(p *config.SharedConfig) *source {
	label := fmt.Sprintf("the credential_process of profile %q", p.Profile)
	return c.loader.share(&source{
		name: credcache.Digest("process", p.CredentialProcess), label: label, opaque: true,
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			keys, err := processcreds.NewProvider(p.CredentialProcess).Retrieve(ctx)
			// The SDK's own error quotes the program's output.
			fault := "did not print credentials as JSON with Version, AccessKeyId and SecretAccessKey"
			exit, exited := errors.AsType[*exec.ExitError](err)
			switch {
			case err == nil && !keys.Expired():
				return keys, nil
			case ctx.Err() != nil:
				return keys, ctx.Err()
			case err == nil:
				fault = "gave credentials that have expired"
			case exited && strings.Contains(err.Error(), "timed out"):
				fault = "did not finish within a minute"
			case exited:
				fault = "ended with " + exit.String()
			}
			return keys, hint.With(fmt.Errorf("%s %s", label, fault), "run that command by hand to see why")
		},
	})
}

// consoleLogin serves a profile that "aws login" made.
func (c chain) consoleLogin(p *config.SharedConfig) (*source, error) {
	path, err := logincreds.StandardCachedTokenFilepath(p.LoginSession, os.Getenv("AWS_LOGIN_CACHE_DIRECTORY"))
	if err != nil {
		return nil, err
	}
	label := fmt.Sprintf("the login of profile %q", p.Profile)
	name := credcache.Digest("login", path)
	return c.loader.share(&source{
		name: name, label: label, files: []string{path},
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			// A refresh token works once, and the SDK refreshes without a lock.
			release, err := credcache.Lock(ctx, name)
			if err != nil {
				return aws.Credentials{}, err
			}
			defer release()
			keys, err := logincreds.New(signin.NewFromConfig(c.config), path, func(o *logincreds.Options) { o.RestrictPermissions = true }).Retrieve(ctx)
			if err != nil {
				err = hint.With(fmt.Errorf("cannot use %s: %w", label, Explain(err)), `run "aws login --profile %s"`, text.Safe(text.Word(p.Profile)))
			}
			return keys, err
		},
	}), nil
}

func (c chain) sso(p *config.SharedConfig) (*source, error) {
	session, err := c.loader.profileSession(p, c.config)
	if err != nil {
		return nil, err
	}
	if p.SSOAccountID == "" || p.SSORoleName == "" {
		return nil, misconfigured(p.Profile, "it needs both sso_account_id and sso_role_name")
	}
	return session.source(p.SSOAccountID, p.SSORoleName), nil
}
