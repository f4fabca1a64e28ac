package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"kcm/internal/aws/follow"
	"kcm/internal/host/stamp"
	"kcm/internal/host/trace"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A chain picks sources in the order that the AWS CLI does. It lives for one call
// of [Loader.Profile], and uses that call's context only to trace its choices.
type chain struct {
	ctx    context.Context
	loader *Loader
	config aws.Config
	settings
}

// A candidate is a place that may hold credentials.
type candidate struct {
	present bool
	// what names the settings that make it present.
	what string
	open func() (*source, error)
}

// first opens the first candidate that is present. It does not try the next if that
// fails, which would be another identity.
func (c chain) first(subject string, candidates []candidate) (*source, error) {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.present })
	if len(candidates) == 0 {
		return nil, hint.With(fmt.Errorf("%s has no credentials", subject),
			"give it keys, an Identity Center role, or a role_arn with a source_profile or credential_source; "+
				"to use the machine's own role, name no profile")
	}
	trace.Printf(c.ctx, "credentials of %s: chose %s", subject, candidates[0].what)
	for _, other := range candidates[1:] {
		trace.Printf(c.ctx, "credentials of %s: passed over %s, which the AWS CLI ranks lower", subject, other.what)
	}
	return candidates[0].open()
}

// ambient is the chain for a caller that names no profile.
func (c chain) ambient() (*source, error) {
	if follow.KeysHidden() {
		return nil, hint.With(errors.New("the AWS keys that you exported went with this terminal's pin"), "export them again")
	}
	name, named := c.settings.profile.Profile, c.env.SharedConfigProfile != ""
	// The variables of a web identity are laid over the profile's keys one by one.
	web := overlay(c.catalogue.profiles[name], nil)
	for key, variable := range map[string]string{
		"web_identity_token_file": "AWS_WEB_IDENTITY_TOKEN_FILE", "role_arn": "AWS_ROLE_ARN", "role_session_name": "AWS_ROLE_SESSION_NAME",
	} {
		if value := os.Getenv(variable); value != "" {
			web[key] = value
		}
	}
	broken := func() (*source, error) { return nil, c.broken }
	candidates := []candidate{{os.Getenv("AWS_ACCESS_KEY_ID") != "", "the keys in AWS_ACCESS_KEY_ID", exportedKeys}}
	faulty := candidate{c.broken != nil, "the AWS files, which have a fault", broken}
	if c.catalogue.isForgiving() {
		// A pod's web identity must work whatever is wrong with the files.
		pod := c.webIdentityOf(web)
		pod.present = c.env.WebIdentityTokenFilePath != ""
		older := os.Getenv("AWS_ACCESS_KEY_ID") == "" && c.env.Credentials.HasKeys()
		candidates = append(candidates, candidate{older, "the keys in AWS_ACCESS_KEY", exportedKeys}, pod, faulty)
		if c.broken == nil {
			candidates = append(candidates, c.sdkProfile(name))
		}
	} else {
		candidates = append(candidates, faulty, c.roleOf(name, nil), c.webIdentityOf(web))
		candidates = append(candidates, c.storedIn(name)...)
	}
	if named {
		trace.Printf(c.ctx, "AWS_PROFILE or AWS_DEFAULT_PROFILE selects profile %q", name)
		return c.first(fmt.Sprintf("profile %q", name), candidates)
	}
	candidates = append(candidates, legacyKeys()...)
	candidates = append(candidates, candidate{c.inContainer(), "the container's role", c.container})
	if !slices.ContainsFunc(candidates, func(c candidate) bool { return c.present }) {
		trace.Printf(c.ctx, "no variable or file gives credentials: trying this machine's role")
		return c.lastResort(), nil
	}
	return c.first("this shell and its default profile", candidates)
}

// lastResort is the machine's role, which the AWS CLI would use. On a machine that has
// none, it is what the forgiving reading finds.
func (c chain) lastResort() *source {
	machine := c.instance(c.noCredentials)
	var ok bool
	if c.settings, ok = c.forgiving(""); !ok {
		return machine
	}
	second, err := c.ambient()
	if err != nil || second == machine {
		return machine
	}
	return c.loader.share(&source{
		name: stamp.Digest(machine.name, second.name), label: machine.label + ", or else " + second.label, opaque: true,
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			if keys, err := machine.Retrieve(ctx); err == nil {
				return keys, nil
			}
			return second.Retrieve(ctx)
		},
	})
}

func (c chain) noCredentials() error {
	err, catalogue := errors.New("no AWS credentials were found"), c.catalogue
	if catalogue.fault != nil {
		return catalogue.fault
	}
	if profiles := catalogue.Profiles(); len(profiles) > 0 {
		return hint.With(err, "name a profile with --profile or AWS_PROFILE: %s", text.Safe(text.List(profiles, 5)))
	}
	if sessions := catalogue.SessionNames(); len(sessions) > 0 {
		return hint.With(err, `run "kcm login", then "kcm sync eks --sso-session %s"`, text.Safe(text.Word(sessions[0])))
	}
	return hint.With(err, `export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set up a profile ("aws configure") and name it with --profile`)
}

// profile is the chain of a named profile. children are the profiles that led to it
// through source_profile.
func (c chain) profile(name string, children ...string) (*source, error) {
	if c.catalogue.isForgiving() {
		return c.first(fmt.Sprintf("profile %q", name), []candidate{c.sdkProfile(name)})
	}
	keys := c.catalogue.profiles[name]
	role := c.roleOf(name, children)
	// A source's own keys come before its role. That lets a profile be its own source.
	if len(children) > 0 && keys.hasKeys() {
		role.present = false
	}
	candidates := append([]candidate{role, c.webIdentityOf(keys)}, c.storedIn(name)...)
	if len(children) > 0 {
		return c.first(fmt.Sprintf("source profile %q", name), candidates)
	}
	return c.first(fmt.Sprintf("profile %q", name), candidates)
}

// storedIn lists the sources of a profile that need no other credentials.
func (c chain) storedIn(name string) []candidate {
	keys, inConfig, inCredentials := c.catalogue.profiles[name], c.catalogue.inConfig[name], c.catalogue.inCredentials[name]
	configFile, credentialsFile := Files()
	return []candidate{
		{
			keys.has("sso_account_id") || keys.has("sso_role_name"), "the Identity Center role in sso_role_name",
			func() (*source, error) { return c.sso(name) },
		},
		{
			inCredentials.has("aws_access_key_id"), "the keys in " + credentialsFile,
			func() (*source, error) { return profileKeys(name, inCredentials) },
		},
		{
			keys.has("login_session"), `the "aws login" session in login_session`,
			func() (*source, error) { return c.consoleLogin(name, keys.word("login_session")), nil },
		},
		{
			keys.has("credential_process"), "credential_process",
			func() (*source, error) { return c.process(name, keys["credential_process"]) },
		},
		{
			inConfig.has("aws_access_key_id"), "the keys in " + configFile,
			func() (*source, error) { return profileKeys(name, inConfig) },
		},
	}
}

func (c chain) webIdentityOf(keys section) candidate {
	file := keys.file("web_identity_token_file")
	return candidate{file != "", "the web identity token in " + file, func() (*source, error) {
		if keys["role_arn"] == "" {
			return nil, hint.With(fmt.Errorf("the web identity token in %s has no role", file),
				"set AWS_ROLE_ARN beside AWS_WEB_IDENTITY_TOKEN_FILE, or role_arn beside web_identity_token_file")
		}
		return c.webIdentity(file, role{arn: tidy(keys["role_arn"]), session: tidy(keys["role_session_name"])}), nil
	}}
}

func (c chain) roleOf(name string, children []string) candidate {
	keys := c.catalogue.profiles[name]
	r := role{
		arn: keys["role_arn"], session: keys["role_session_name"],
		externalID: keys["external_id"], mfaSerial: keys["mfa_serial"],
	}
	if seconds, err := strconv.Atoi(keys["duration_seconds"]); err == nil {
		r.duration = time.Duration(seconds) * time.Second
	}
	what := fmt.Sprintf("role_arn %s, assumed with %q", r.arn, cmp.Or(keys["source_profile"], keys["credential_source"]))
	return candidate{keys.assumesRole(), what, func() (*source, error) {
		if r.arn == "" {
			return nil, misconfigured(name, "its role_arn is empty")
		}
		if err := keys.checkWords(name, "role_arn", "role_session_name", "external_id", "mfa_serial"); err != nil {
			return nil, err
		}
		parent, err := c.parentOf(name, children)
		if err != nil {
			return nil, err
		}
		return c.loader.assume(c.config, parent, r), nil
	}}
}

// parentOf returns the source that assumes a profile's role.
func (c chain) parentOf(name string, children []string) (*source, error) {
	keys := c.catalogue.profiles[name]
	switch parent := keys["source_profile"]; {
	case keys.has("source_profile") && keys.has("credential_source"):
		return nil, misconfigured(name, "it has both source_profile and credential_source")
	case keys.has("credential_source"):
		return c.credentialSource(name, keys["credential_source"])
	case !keys.has("source_profile"):
		return nil, misconfigured(name, "its role_arn needs a source_profile or a credential_source")
	case c.catalogue.profiles[parent] == nil:
		return nil, misconfigured(name, "its source_profile %q does not exist", parent)
	case parent == name && !keys.hasKeys():
		return nil, misconfigured(name, "it is its own source_profile, and has no keys")
	case parent != name && slices.Contains(children, parent):
		return nil, misconfigured(name, "its source_profile %q leads back to it", parent)
	default:
		return c.profile(parent, append(children, name)...)
	}
}

// credentialSource returns the source that credential_source names.
func (c chain) credentialSource(profile, kind string) (*source, error) {
	missing := func(what string) error {
		return hint.With(fmt.Errorf("profile %q takes its credentials from %s", profile, what), "check its credential_source")
	}
	switch kind {
	case "Environment":
		if os.Getenv("AWS_ACCESS_KEY_ID")+os.Getenv("AWS_ACCESS_KEY") == "" {
			return nil, missing("the environment, which holds no keys")
		}
		return exportedKeys()
	case "EcsContainer":
		if !c.inContainer() {
			return nil, missing("a container, and this is none")
		}
		return c.container()
	case "Ec2InstanceMetadata":
		return c.instance(func() error { return missing("EC2 instance metadata, which gave none") }), nil
	}
	return nil, misconfigured(profile, "credential_source must be Environment, EcsContainer or Ec2InstanceMetadata")
}

func (c chain) inContainer() bool {
	return c.env.ContainerCredentialsRelativePath+c.env.ContainerCredentialsEndpoint != ""
}

func (c chain) sso(name string) (*source, error) {
	keys := c.catalogue.profiles[name]
	if keys.has("sso_session") {
		if err := c.catalogue.checkSession(name); err != nil {
			return nil, err
		}
		shared := c.catalogue.sessions[keys["sso_session"]]
		for _, key := range slices.Sorted(maps.Keys(shared)) {
			if keys.has(key) && keys[key] != shared[key] {
				return nil, misconfigured(name, "its %s differs from that of its sso_session", key)
			}
		}
		keys = overlay(keys, shared)
	}
	if err := keys.checkWords(name, "sso_account_id", "sso_role_name"); err != nil {
		return nil, err
	}
	login := c.catalogue.loginOf(name)
	return c.ssoRole(&login, keys["sso_account_id"], keys["sso_role_name"])
}

func (c chain) ssoRole(login *config.SharedConfig, account, role string) (*source, error) {
	if account == "" || role == "" {
		return nil, misconfigured(login.Profile, "it needs both sso_account_id and sso_role_name")
	}
	session, err := c.loader.profileSession(login, c.config)
	if err != nil {
		return nil, err
	}
	return session.source(account, role), nil
}
