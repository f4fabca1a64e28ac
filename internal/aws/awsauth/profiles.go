package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"

	"kcm/internal/aws/eksentry"
	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

var errNoProfile = errors.New("there is no AWS profile")

// Files returns the paths of the AWS config and credentials files.
func Files() (configFile, credentialsFile string) {
	a, dir := eksentry.Access{}.WithEnvironment(), filepath.Join(xdg.Home(), ".aws")
	return cmp.Or(a.ConfigFile, filepath.Join(dir, "config")), cmp.Or(a.CredentialsFile, filepath.Join(dir, "credentials"))
}

func loadProfile(ctx context.Context, name string) (config.SharedConfig, error) {
	configFile, credentialsFile := Files()
	load := func(name string) (config.SharedConfig, error) {
		return config.LoadSharedConfigProfile(ctx, name, func(o *config.LoadSharedConfigOptions) {
			o.ConfigFiles, o.CredentialsFiles = []string{configFile}, []string{credentialsFile}
		})
	}
	p, err := load(name)
	if err == nil {
		return p, nil
	}
	// The SDK takes a file that it cannot read for an empty one.
	catalogue, unreadable := ReadCatalogue()
	if unreadable != nil {
		return p, unreadable
	}
	if _, listed := catalogue.profiles[name]; !listed {
		err = fmt.Errorf("%w %q in %s or %s", errNoProfile, name, configFile, credentialsFile)
		if near := text.Nearest(name, slices.Sorted(maps.Keys(catalogue.profiles))); near != "" {
			return p, hint.With(err, "the nearest is %q", near)
		}
		return p, hint.With(err, "add a section [profile %s] to the first, or check --profile, AWS_PROFILE and AWS_CONFIG_FILE", text.Safe(name))
	}
	// The AWS CLI quotes a name that holds a space, and the SDK keeps the quotes.
	for _, quote := range []string{`"`, `'`} {
		if quoted, err := load(quote + name + quote); err == nil {
			quoted.Profile = name
			return quoted, nil
		}
	}
	return p, misconfigured(name, clean(strings.Join(strings.Fields(err.Error()), " ")))
}

func misconfigured(profile, fault string) error {
	configFile, credentialsFile := Files()
	return hint.With(fmt.Errorf("profile %q is not valid: %s", profile, fault), "correct it in %s or %s", configFile, credentialsFile)
}

// A section is the keys under one heading.
type section map[string]string

// A Catalogue lists the profiles and Identity Center sessions, which the SDK
// cannot do.
type Catalogue struct{ profiles, sessions map[string]section }

// ReadCatalogue reads [Files].
func ReadCatalogue() (Catalogue, error) {
	c := Catalogue{map[string]section{}, map[string]section{}}
	open := func(sections map[string]section, name string) section {
		if name = unquote(strings.TrimSpace(name)); sections[name] == nil {
			sections[name] = section{}
		}
		return sections[name]
	}
	configFile, credentialsFile := Files()
	err := scan(configFile, func(heading string) section {
		switch kind, name, _ := strings.Cut(heading, " "); {
		case heading == "default":
			return open(c.profiles, heading)
		case kind == "profile" && name != "":
			return open(c.profiles, name)
		case kind == "sso-session" && name != "":
			return open(c.sessions, name)
		}
		return nil
	})
	return c, cmp.Or(err, scan(credentialsFile, func(heading string) section {
		if heading == "" || strings.HasPrefix(heading, "profile ") {
			return nil
		}
		return open(c.profiles, heading)
	}))
}

// scan fills the section that open returns for each heading.
func scan(path string, open func(heading string) section) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return hint.With(fmt.Errorf("cannot read the AWS configuration: %w", err), "check the file's permissions, AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE")
	}
	var current section
	for line := range strings.Lines(string(data)) {
		line = " " + strings.ReplaceAll(line, "\t", " ")
		line, _, _ = strings.Cut(line, " #")
		line, _, _ = strings.Cut(line, " ;")
		line = strings.TrimSpace(line)
		if heading, _, closed := strings.Cut(line, "]"); closed && line[0] == '[' {
			current = open(strings.TrimSpace(heading[1:]))
		} else if i := strings.IndexAny(line, "=:"); i > 0 && current != nil {
			current[strings.ToLower(strings.TrimSpace(line[:i]))] = unquote(strings.TrimSpace(line[i+1:]))
		}
	}
	return nil
}

func unquote(s string) string {
	if len(s) > 1 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}

func (c Catalogue) where(matches func(section) bool) []string {
	var names []string
	for name, p := range c.profiles {
		if matches(p) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Profiles returns those that say where their credentials come from.
func (c Catalogue) Profiles() []string {
	return c.where(func(p section) bool {
		return cmp.Or(p["aws_access_key_id"], p["role_arn"], p["sso_account_id"], p["credential_process"], p["login_session"]) != ""
	})
}

// SameAs returns the profiles that stand for the identity that a has in an account.
func (c Catalogue) SameAs(a eksentry.Access, account string) []string {
	return c.where(func(p section) bool {
		if a.SSOSession != "" {
			return p["sso_session"] == a.SSOSession && p["sso_account_id"] == account && p["sso_role_name"] == a.SSORole &&
				p["role_arn"]+p["aws_access_key_id"] == ""
		}
		return a.RoleARN != "" && p["role_arn"] == a.RoleARN && p["source_profile"] == cmp.Or(a.Profile, "default") &&
			p["mfa_serial"]+p["external_id"]+p["role_session_name"] == ""
	})
}
