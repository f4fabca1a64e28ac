package eksentry

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/xdg"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// The programs that can make a token.
const (
	AuthKcm           = "kcm"
	AuthCLI           = "aws"
	AuthAuthenticator = "aws-iam-authenticator"
)

// Access says how kubectl reaches a cluster and as whom. The zero value is
// "kcm token eks" from $PATH, with whatever credentials are ambient then.
type Access struct {
	// Auth is the program that makes tokens. It defaults to [AuthKcm].
	Auth string
	// Command is the path of kcm.
	Command  string
	ProxyURL string

	// Profile gives the credentials, or else SSOSession and SSORole do, in the
	// cluster's account. RoleARN is assumed with them.
	Profile             string
	SSOSession, SSORole string
	RoleARN             string
	// ConfigFile and CredentialsFile are absolute, or empty for the usual ones.
	ConfigFile, CredentialsFile string

	// AccountName is the name of the cluster's account, if it is known.
	AccountName string
	// SameAs lists profiles that stand for this very identity, role included.
	SameAs []string
}

// WithEnvironment returns a with what the AWS variables of this process select,
// so that the entry still works in a shell that lacks them.
func (a Access) WithEnvironment() Access {
	if a.Profile == "" && a.SSOSession == "" {
		a.Profile = AmbientProfile()
	}
	a.ConfigFile, a.CredentialsFile = absolute(os.Getenv("AWS_CONFIG_FILE")), absolute(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"))
	return a
}

// AmbientProfile returns the profile that the environment selects, or "" if it
// selects none or holds credentials, which may come before the profile's.
func AmbientProfile() string {
	if os.Getenv("AWS_ACCESS_KEY_ID") != "" || os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" {
		return ""
	}
	return cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"))
}

// absolute expands "~" and variables, as the AWS CLI does.
func absolute(path string) string {
	path = xdg.Expand(path)
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

// Validate reports malformed or contradictory values.
func (a Access) Validate() error {
	if !slices.Contains([]string{"", AuthKcm, AuthCLI, AuthAuthenticator}, a.Auth) {
		return hint.With(fmt.Errorf("unknown --auth %q", a.Auth), "use kcm, aws or aws-iam-authenticator")
	}
	if a.SSOSession != "" && cmp.Or(a.Auth, AuthKcm) != AuthKcm {
		return hint.With(errors.New("--sso-session needs --auth kcm"), "%s needs a profile for each account: use --all-profiles", a.Auth)
	}
	if a.ProxyURL != "" {
		u, err := url.Parse(a.ProxyURL)
		if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "socks5"}, u.Scheme) {
			return hint.With(fmt.Errorf("--proxy-url %q is not a proxy's address", secret.URL(a.ProxyURL)),
				"it must begin with http://, https:// or socks5://")
		}
	}
	return CheckRole("--role-arn", a.RoleARN)
}

// CheckRegion reports whether the value of --region, if it has one, is not a region.
func CheckRegion(region string) error {
	const digits = "0123456789"
	if region != "" && (strings.Trim(region, "abcdefghijklmnopqrstuvwxyz-"+digits) != "" ||
		strings.Count(region, "-") < 2 || strings.TrimRight(region, digits) == region) {
		return hint.With(fmt.Errorf("--region %q is not a region", region), "a region looks like eu-west-1")
	}
	return nil
}

// CheckRole reports whether a flag's value, if it has one, is not a role's ARN.
func CheckRole(flag, arn string) error {
	if arn != "" && RoleAccount(arn) == "" {
		return hint.With(fmt.Errorf("%s %q is not the ARN of a role", flag, arn), "it looks like arn:aws:iam::111122223333:role/NAME")
	}
	return nil
}

// RoleAccount returns the account of a role's ARN, or "" if it is not one.
func RoleAccount(arn string) string {
	f := strings.SplitN(arn, ":", 6)
	if len(f) != 6 || f[0] != "arn" || f[1] == "" || f[2] != "iam" || len(f[4]) != 12 || strings.Trim(f[4], "0123456789") != "" ||
		!strings.HasPrefix(f[5], "role/") || strings.HasSuffix(arn, "/") {
		return ""
	}
	return f[4]
}

// Identity is [merge.Cluster.Identity]. Marks store it, so its form cannot change.
func (a Access) Identity() string {
	var parts []string
	if a.SSOSession != "" {
		parts = append(parts, "sso="+a.SSOSession+"/"+a.SSORole)
	}
	if profile := a.namedProfile(); profile != "" {
		parts = append(parts, "profile="+profile)
	}
	if a.RoleARN != "" {
		parts = append(parts, "role="+a.RoleARN)
	}
	return strings.Join(parts, ",")
}

func (a Access) namedProfile() string {
	if a.Profile == "default" {
		return ""
	}
	return a.Profile
}

func (a Access) roleName() string {
	return cmp.Or(a.RoleARN[strings.LastIndex(a.RoleARN, "/")+1:], a.SSORole)
}

func (a Access) exec(c Cluster, arn ARN) *api.ExecConfig {
	// Every client that runs plugins knows v1beta1.
	e := &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: a.Auth, InteractiveMode: api.IfAvailableExecInteractiveMode}
	flag := func(name, value string) {
		if value != "" {
			e.Args = append(e.Args, name, value)
		}
	}
	variable := func(name, value string) {
		if value != "" {
			e.Env = append(e.Env, api.ExecEnvVar{Name: name, Value: value})
		}
	}
	cluster := []string{"--cluster-name", c.Name}
	if c.OutpostID != "" {
		cluster = []string{"--cluster-id", c.OutpostID}
	}
	// A profile goes in a flag where there is one: exported keys beat AWS_PROFILE.
	switch a.Auth {
	case AuthCLI:
		e.Args = slices.Concat([]string{"--region", arn.Region, "eks", "get-token"}, cluster, []string{"--output", "json"})
		flag("--profile", a.Profile)
		flag("--role-arn", a.RoleARN)
	case AuthAuthenticator:
		e.Args = []string{"token", "-i", cluster[1]}
		flag("-r", a.RoleARN)
		variable("AWS_REGION", arn.Region)
		variable("AWS_STS_REGIONAL_ENDPOINTS", "regional")
		variable("AWS_PROFILE", a.Profile)
		if a.Profile != "" {
			e.Env = append(e.Env, api.ExecEnvVar{Name: "AWS_ACCESS_KEY_ID"})
		}
	default:
		e.Command, e.InstallHint = cmp.Or(a.Command, AuthKcm), "This context gets its token from kcm. Install kcm and put it on PATH."
		e.Args = slices.Concat([]string{"token", "eks"}, cluster, []string{"--region", arn.Region})
		flag("--profile", a.Profile)
		if a.SSOSession != "" {
			e.Args = append(e.Args, "--sso-session", a.SSOSession, "--account", arn.Account, "--sso-role", a.SSORole)
		}
		flag("--role-arn", a.RoleARN)
	}
	variable("AWS_CONFIG_FILE", a.ConfigFile)
	variable("AWS_SHARED_CREDENTIALS_FILE", a.CredentialsFile)
	return e
}
