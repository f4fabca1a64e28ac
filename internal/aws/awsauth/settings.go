package awsauth

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"kcm/internal/text/hint"
)

// settings are the AWS variables, the files, and the profile that is selected.
type settings struct {
	env       config.EnvConfig
	catalogue Catalogue
	profile   config.SharedConfig
	// broken says why the files or the profile could not be read, when no profile
	// was named. Exported credentials work without them.
	broken error
}

func loadSettings(_ context.Context, name string) (s settings, err error) {
	if s.env, err = config.NewEnvConfig(); err != nil {
		return s, hint.With(fmt.Errorf("an AWS variable is not valid: %w", err), "correct it, or unset it")
	}
	catalogue, unreadable := ReadCatalogue()
	s.broken = unreadable
	return s.reading(catalogue, name)
}

// forgiving returns the settings by the second reading of the files, if they have one
// and it finds the profile.
func (s settings) forgiving(name string) (settings, bool) {
	if s.catalogue.second == nil {
		return s, false
	}
	s, err := settings{env: s.env}.reading(*s.catalogue.second, name)
	return s, err == nil
}

// reading selects a profile from one reading of the files.
func (s settings) reading(catalogue Catalogue, name string) (settings, error) {
	s.catalogue = catalogue
	selected := cmp.Or(name, s.env.SharedConfigProfile)
	if second := catalogue.second; second != nil && selected != "" && catalogue.profiles[selected] == nil {
		s.catalogue = *second
	}
	if s.broken == nil && selected != "" {
		s.broken = s.catalogue.check(selected)
	}
	s.profile = s.catalogue.forSDK(cmp.Or(selected, "default"))
	if name != "" && s.broken != nil {
		return s, s.broken
	}
	// Without its section, calls that are meant for another endpoint would go to AWS.
	if services := s.profile.ServicesSectionName; services != "" && s.catalogue.services[services] == nil && s.env.BaseEndpoint == "" {
		return s, misconfigured(s.profile.Profile, "there is no section [services %s]", services)
	}
	return s, nil
}

// forSDK returns what the SDK's clients need to know of a profile, and the
// Identity Center login that it rests on. It holds no credentials.
func (c Catalogue) forSDK(name string) config.SharedConfig {
	keys := c.profiles[name]
	p := c.loginOf(c.origin(name))
	p.Profile = name
	p.Region = keys.word("region")
	p.CustomCABundle = keys.file("ca_bundle")
	p.RetryMaxAttempts, _ = strconv.Atoi(keys.word("max_attempts"))
	p.BaseEndpoint = keys.word("endpoint_url")
	p.IgnoreConfiguredEndpoints = aws.Bool(keys.isTrue("ignore_configured_endpoint_urls"))
	p.EC2IMDSEndpoint = keys.word("ec2_metadata_service_endpoint")
	p.EC2IMDSv1Disabled = aws.Bool(keys.isTrue("ec2_metadata_v1_disabled"))
	if strings.EqualFold(keys.word("ec2_metadata_service_endpoint_mode"), "IPv6") {
		p.EC2IMDSEndpointMode = imds.EndpointModeStateIPv6
	}
	if keys.isTrue("use_fips_endpoint") {
		p.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
	}
	if keys.isTrue("use_dualstack_endpoint") {
		p.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
	}
	if p.ServicesSectionName = keys["services"]; c.services[p.ServicesSectionName] == nil {
		p.ServicesSectionName = tidy(p.ServicesSectionName)
	}
	p.Services.ServiceValues = map[string]map[string]string{}
	for service, lines := range c.services[p.ServicesSectionName] {
		p.Services.ServiceValues[service] = pairs(lines)
	}
	return p
}

// loginOf returns the Identity Center login that a profile itself names.
func (c Catalogue) loginOf(name string) config.SharedConfig {
	keys := c.profiles[name]
	p := config.SharedConfig{Profile: name, SSOSessionName: keys["sso_session"]}
	if c.sessions[p.SSOSessionName] == nil {
		p.SSOSessionName = tidy(p.SSOSessionName)
	}
	if keys.has("sso_session") {
		keys = c.sessions[p.SSOSessionName]
	}
	p.SSOStartURL, p.SSORegion = keys.word("sso_start_url"), keys.word("sso_region")
	return p
}

// word returns a setting that is one word and does not decide who signs. Quotes
// around it and a comment after it are forgiven.
func (s section) word(key string) string {
	words := append(strings.Fields(s[key]), "")
	return strings.Trim(words[0], `"'`)
}

func (s section) isTrue(key string) bool { return strings.EqualFold(s.word(key), "true") }
