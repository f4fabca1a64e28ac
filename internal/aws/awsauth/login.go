package awsauth

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"

	"kcm/internal/text/hint"
)

// These are from the OAuth device flow, RFC 8628.
const (
	deviceGrant     = "urn:ietf:params:oauth:grant-type:device_code"
	defaultInterval = 5
	slowerPolls     = 5 * time.Second
	defaultPatience = 600
)

// accountScope gives access to the accounts. Without a scope there is no refresh token.
const accountScope = "sso:account:access"

// Login runs the device flow and saves the token where the AWS CLI keeps it. It
// calls show with the page to open and the code to confirm there, and then waits
// for the person.
func (s *Session) Login(ctx context.Context, show func(page, code string)) error {
	startURL, err := s.issuer(ctx)
	if err != nil {
		return err
	}
	oidc := ssooidc.NewFromConfig(s.config)
	client, err := oidc.RegisterClient(ctx, s.registration())
	if err != nil {
		return s.cannotStart(err)
	}
	device, err := oidc.StartDeviceAuthorization(ctx, &ssooidc.StartDeviceAuthorizationInput{
		ClientId: client.ClientId, ClientSecret: client.ClientSecret, StartUrl: &startURL,
	})
	if err != nil {
		return s.cannotStart(err)
	}
	show(cmp.Or(aws.ToString(device.VerificationUriComplete), aws.ToString(device.VerificationUri)), aws.ToString(device.UserCode))

	grant, err := s.await(ctx, oidc, device, &ssooidc.CreateTokenInput{
		GrantType: aws.String(deviceGrant), ClientId: client.ClientId, ClientSecret: client.ClientSecret, DeviceCode: device.DeviceCode,
	})
	if err != nil {
		return err
	}
	return s.saveLogin(ctx, client, grant)
}

func (s *Session) registration() *ssooidc.RegisterClientInput {
	scopes := s.scopes
	if len(scopes) == 0 && s.Name != "" {
		scopes = []string{accountScope}
	}
	return &ssooidc.RegisterClientInput{ClientName: aws.String("kcm"), ClientType: aws.String("public"), Scopes: scopes}
}

func (s *Session) cannotStart(err error) error {
	err = fmt.Errorf("cannot start %s: %w", s.label(), Explain(err))
	if Code(err) == "InvalidRequestException" {
		return hint.With(err, "check the start URL, and that %s is the region of Identity Center", s.config.Region)
	}
	return err
}

func (s *Session) saveLogin(ctx context.Context, client *ssooidc.RegisterClientOutput, grant *ssooidc.CreateTokenOutput) error {
	t := ssoToken{
		StartURL: s.StartURL, Region: s.config.Region,
		ClientID: aws.ToString(client.ClientId), ClientSecret: aws.ToString(client.ClientSecret),
		RegistrationExpiresAt: timestamp(time.Unix(client.ClientSecretExpiresAt, 0)),
	}
	t.take(grant)
	if t.AccessToken == "" {
		return ErrNotAWS
	}
	release, err := s.lockToken(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := s.writeToken(t); err != nil {
		return err
	}
	return s.saveRegion(ctx)
}

// await polls until the person has confirmed the code.
func (s *Session) await(ctx context.Context, oidc *ssooidc.Client, device *ssooidc.StartDeviceAuthorizationOutput,
	in *ssooidc.CreateTokenInput,
) (*ssooidc.CreateTokenOutput, error) {
	interval := time.Duration(cmp.Or(max(device.Interval, 0), defaultInterval)) * time.Second
	deadline := time.Now().Add(time.Duration(cmp.Or(device.ExpiresIn, defaultPatience)) * time.Second)
	for {
		out, err := oidc.CreateToken(ctx, in)
		switch code := Code(err); {
		case err == nil:
			return out, nil
		case code == "ExpiredTokenException" || time.Now().After(deadline):
			return nil, s.unfinished("was not confirmed in time")
		case Denied(err):
			return nil, s.unfinished("was declined")
		case code == "SlowDownException":
			interval += slowerPolls
		case code != "AuthorizationPendingException":
			return nil, fmt.Errorf("cannot finish %s: %w", s.label(), Explain(err))
		}
		if err := sleep(ctx, interval); err != nil {
			return nil, err
		}
	}
}

// unfinished is the error for a login that the person did not complete.
func (s *Session) unfinished(state string) error {
	return hint.With(fmt.Errorf("%s %s", s.label(), state), "run the command again")
}
