package awsauth

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kcm/internal/aws/eksentry"
	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// Files returns the paths of the AWS config and credentials files.
func Files() (configFile, credentialsFile string) {
	a, dir := eksentry.Access{}.WithEnvironment(), filepath.Join(xdg.Home(), ".aws")
	return cmp.Or(a.ConfigFile, filepath.Join(dir, "config")), cmp.Or(a.CredentialsFile, filepath.Join(dir, "credentials"))
}

// A Catalogue is the content of [Files], read by the AWS CLI's rules if they allow it.
type Catalogue struct {
	// inConfig and inCredentials are the profiles of each file. In profiles, a key
	// of the credentials file hides the same key of the config file.
	inConfig, inCredentials, profiles map[string]section
	sessions, services                map[string]section

	// second is the forgiving reading. It is nil if this is that reading.
	second *Catalogue
	// fault says why the AWS CLI cannot read the files, if it cannot.
	fault error
}

// ReadCatalogue reads [Files].
func ReadCatalogue() (Catalogue, error) { return readCatalogue(Files()) }

func readCatalogue(configFile, credentialsFile string) (Catalogue, error) {
	var (
		strict, forgiving [2][]headed
		fault             error
	)
	for i, path := range []string{configFile, credentialsFile} {
		content, err := readText(path)
		if err != nil {
			return Catalogue{}, err
		}
		forgiving[i] = parseForgiving(content)
		if strict[i], err = parseINI(content); err == nil {
			continue
		}
		// The SDK would give the keys under a broken heading to the profile above it.
		unclosed := regexp.MustCompile(`(?m)^[ \t]*\[[^\]\n]*$`).FindStringIndex(content)
		if unclosed != nil {
			err = fmt.Errorf(`the heading on line %d lacks its "]"`, 1+strings.Count(content[:unclosed[0]], "\n"))
		}
		fault = hint.With(fmt.Errorf("%s is not valid: %w", path, err), "correct it; the AWS CLI cannot read it either")
		if unclosed != nil {
			return Catalogue{}, fault
		}
	}
	second := newCatalogue(forgiving[0], forgiving[1], namedForgiving)
	if second.fault = fault; fault != nil {
		return second, nil
	}
	c := newCatalogue(strict[0], strict[1], named)
	c.second = &second
	// The AWS CLI can do nothing with a session that it finds in part, or not at all.
	for name, keys := range second.sessions {
		if !c.sessions[name].has("sso_start_url") || !c.sessions[name].has("sso_region") {
			c.sessions[name] = keys
		}
	}
	return c, nil
}

func (c Catalogue) isForgiving() bool { return c.second == nil }

func newCatalogue(config, credentials []headed, named func([]headed, string) map[string]section) Catalogue {
	c := Catalogue{
		inConfig: named(config, "profile"), inCredentials: map[string]section{},
		sessions: named(config, "sso-session"), services: named(config, "services"),
	}
	c.profiles = maps.Clone(c.inConfig)
	for _, s := range credentials {
		c.inCredentials[s.heading] = s.keys
		c.profiles[s.heading] = overlay(c.inConfig[s.heading], s.keys)
	}
	return c
}

// named returns the sections whose heading is a kind and one word, which may be
// quoted. Of two spellings of a name, the later one replaces the earlier.
func named(sections []headed, kind string) map[string]section {
	byName := map[string]section{}
	for _, s := range sections {
		if kind == "profile" && s.heading == "default" {
			byName["default"] = s.keys
		} else if strings.HasPrefix(s.heading, kind) {
			if words, _ := splitWords(s.heading); len(words) == 2 {
				byName[words[1]] = s.keys
			}
		}
	}
	return byName
}

// check reports a profile that does not exist.
func (c Catalogue) check(name string) error {
	if c.profiles[name] != nil {
		return nil
	}
	if c.fault != nil {
		return c.fault
	}
	configFile, credentialsFile := Files()
	err := fmt.Errorf("there is no AWS profile %q in %s or %s", name, configFile, credentialsFile)
	if near := text.Nearest(name, slices.Sorted(maps.Keys(c.profiles))); near != "" {
		return hint.With(err, "the nearest is %q", near)
	}
	return hint.With(err, "add a section [profile %s] to the first, or check --profile, AWS_PROFILE and AWS_CONFIG_FILE",
		text.Safe(text.Word(name)))
}

// checkSession reports an sso_session that is missing or incomplete. The AWS CLI
// refuses a profile that has one, whatever its source of credentials.
func (c Catalogue) checkSession(profile string) error {
	name, hasSession := c.profiles[profile]["sso_session"]
	if keys := c.sessions[name]; hasSession && (!keys.has("sso_start_url") || !keys.has("sso_region")) {
		return misconfigured(profile, "it needs a section [sso-session %s] with sso_start_url and sso_region", text.Safe(text.Word(name)))
	}
	return nil
}

func misconfigured(profile, fault string, args ...any) error {
	configFile, credentialsFile := Files()
	err := fmt.Errorf("profile %q is not valid: %s", profile, fmt.Sprintf(fault, args...))
	return hint.With(err, "correct it in %s or %s", configFile, credentialsFile)
}

// assumesRole reports whether a profile's role is assumed with other credentials,
// and not with a web identity.
func (s section) assumesRole() bool { return s.has("role_arn") && !s.has("web_identity_token_file") }

func (s section) hasKeys() bool { return s.has("aws_access_key_id") || s.has("aws_secret_access_key") }

// origin follows source_profile to the profile whose own credentials begin the chain.
func (c Catalogue) origin(name string) string {
	for range len(c.profiles) {
		p := c.profiles[name]
		if !p.assumesRole() || !p.has("source_profile") {
			break
		}
		if name = p["source_profile"]; c.profiles[name].hasKeys() {
			break
		}
	}
	return name
}

func (c Catalogue) where(matches func(section) bool) []string {
	var names []string
	for name, p := range c.profiles {
		// A heading in the config file's form is a slip in the credentials file.
		if matches(p) && !strings.HasPrefix(name, "profile ") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Profiles returns those that say where their credentials come from.
func (c Catalogue) Profiles() []string {
	names := c.where(func(p section) bool {
		return cmp.Or(p["aws_access_key_id"], p["role_arn"], p["sso_account_id"], p["credential_process"], p["login_session"]) != ""
	})
	if c.second != nil {
		names = append(names, c.second.Profiles()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ProfilesBesideSessions returns the [Catalogue.Profiles] that are not simply a role of an [sso-session].
func (c Catalogue) ProfilesBesideSessions() []string {
	return slices.DeleteFunc(c.Profiles(), func(name string) bool {
		return c.profiles[name].has("sso_session") && !c.profiles[name].has("role_arn")
	})
}

// SameAs returns the profiles that stand for the identity that a has in an account.
func (c Catalogue) SameAs(a eksentry.Access, account string) []string {
	return c.where(func(p section) bool {
		if a.SSOSession != "" {
			return p["sso_session"] == a.SSOSession && p["sso_account_id"] == account && p["sso_role_name"] == a.SSORole &&
				!p.has("role_arn")
		}
		return a.RoleARN != "" && p["role_arn"] == a.RoleARN && p["source_profile"] == cmp.Or(a.Profile, "default") &&
			p["mfa_serial"]+p["external_id"]+p["role_session_name"] == ""
	})
}
