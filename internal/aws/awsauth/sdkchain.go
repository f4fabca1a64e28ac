package awsauth

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// sdkProfile finds a profile's credentials with the Go SDK's own reader, for a set-up
// that the AWS CLI refuses. [ReadCatalogue] has checked the size of the files.
func (c chain) sdkProfile(name string) candidate {
	configFile, credentialsFile := Files()
	// The SDK takes the quotes around a name for a part of it.
	for _, quote := range []string{"", `"`, `'`} {
		p, err := config.LoadSharedConfigProfile(c.ctx, quote+name+quote, func(o *config.LoadSharedConfigOptions) {
			o.ConfigFiles, o.CredentialsFiles = []string{configFile}, []string{credentialsFile}
		})
		if _, missing := err.(config.SharedConfigProfileNotExistError); missing { //nolint:errorlint // a missing source_profile wraps one
			continue
		}
		if err != nil {
			return candidate{true, "a profile that has a fault", func() (*source, error) {
				return nil, misconfigured(name, "%s", clean(err.Error()))
			}}
		}
		p.Profile = name
		src, err := c.sdkSource(&p)
		return candidate{
			!errors.Is(err, errNoSource) || p.RoleARN != "", "the profile as the Go SDK reads it",
			func() (*source, error) { return src, err },
		}
	}
	return candidate{}
}

var errNoSource = errors.New("has no credentials")

// sdkSource picks a source in the SDK's order.
func (c chain) sdkSource(p *config.SharedConfig) (src *source, err error) {
	r := role{
		arn: p.RoleARN, session: p.RoleSessionName, externalID: p.ExternalID, mfaSerial: p.MFASerial,
		duration: aws.ToDuration(p.RoleDurationSeconds),
	}
	switch {
	case p.Source != nil:
		src, err = c.sdkSource(p.Source)
	case p.Credentials.HasKeys():
		src = static(fmt.Sprintf("the keys of profile %q", p.Profile), p.Credentials)
	case p.CredentialSource != "":
		src, err = c.credentialSource(p.Profile, p.CredentialSource)
	case p.WebIdentityTokenFile != "":
		return c.webIdentity(p.WebIdentityTokenFile, r), nil
	case p.SSOSessionName+p.SSOStartURL+p.SSOAccountID != "":
		if s := p.SSOSession; s != nil {
			p.SSOStartURL, p.SSORegion = cmp.Or(s.SSOStartURL, p.SSOStartURL), cmp.Or(s.SSORegion, p.SSORegion)
		}
		src, err = c.ssoRole(p, p.SSOAccountID, p.SSORoleName)
	case p.LoginSession != "":
		src = c.consoleLogin(p.Profile, p.LoginSession)
	case p.CredentialProcess != "":
		src, err = c.process(p.Profile, p.CredentialProcess)
	default:
		err = fmt.Errorf("profile %q %w", p.Profile, errNoSource)
	}
	if err != nil || r.arn == "" {
		return src, err
	}
	return c.loader.assume(c.config, src, r), nil
}
