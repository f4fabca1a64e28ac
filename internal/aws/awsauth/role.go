package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	"kcm/internal/aws/eksentry"
	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// A role is the terms of assuming one. Only arn is required.
type role struct {
	arn, session          string
	externalID, mfaSerial string
	duration              time.Duration
}

func (r role) name(via string) string {
	return stamp.Digest("role", via, r.arn, r.session, r.externalID, r.mfaSerial, r.duration.String())
}

func (r role) label() string        { return "role " + text.Safe(r.arn) }
func (r role) sessionName() *string { return aws.String(cmp.Or(r.session, "kcm")) }

// seconds leaves STS its default of an hour, where the SDK would ask for 15 minutes.
func (r role) seconds() *int32 {
	if r.duration <= 0 {
		return nil
	}
	return aws.Int32(int32(r.duration / time.Second))
}

func (l *Loader) assume(cfg aws.Config, parent *source, r role) *source {
	cfg.Credentials = parent
	return l.share(&source{
		name: r.name(parent.name), label: r.label(), parent: parent, keep: l.Remember || r.mfaSerial != "",
		account: eksentry.RoleAccount(r.arn),
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			// Nobody should type a code only to hear that the login has expired.
			if _, err := parent.Retrieve(ctx); err != nil {
				return aws.Credentials{}, err
			}
			in := &sts.AssumeRoleInput{RoleArn: &r.arn, RoleSessionName: r.sessionName(), DurationSeconds: r.seconds()}
			if r.externalID != "" {
				in.ExternalId = &r.externalID
			}
			if r.mfaSerial != "" {
				code, err := l.askCode(ctx, r)
				if err != nil {
					return aws.Credentials{}, err
				}
				in.SerialNumber, in.TokenCode = &r.mfaSerial, &code
			}
			out, err := sts.NewFromConfig(cfg).AssumeRole(ctx, in)
			if err != nil {
				return aws.Credentials{}, r.refusal(parent.label, err)
			}
			return temporary(out.Credentials), nil
		},
	})
}

func (c chain) webIdentity(tokenFile string, r role) *source {
	if abs, err := filepath.Abs(tokenFile); err == nil {
		tokenFile = abs
	}
	return c.loader.share(&source{
		name: r.name(tokenFile), label: r.label(), files: []string{tokenFile}, keep: c.loader.Remember,
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			token, err := bounded.File(tokenFile)
			if err != nil {
				return aws.Credentials{}, hint.With(fmt.Errorf("cannot read the web identity token: %w", err),
					"check AWS_WEB_IDENTITY_TOKEN_FILE, or web_identity_token_file in the profile")
			}
			out, err := sts.NewFromConfig(c.config).AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
				RoleArn: &r.arn, RoleSessionName: r.sessionName(),
				WebIdentityToken: aws.String(strings.TrimSpace(string(decode.Text(token)))),
			})
			if err != nil {
				return aws.Credentials{}, r.refusal("a web identity", err)
			}
			return temporary(out.Credentials), nil
		},
	})
}

func (r role) refusal(caller string, err error) error {
	err = fmt.Errorf("cannot assume %s with %s: %w", r.label(), caller, Explain(err))
	switch {
	case Denied(err) && strings.Contains(err.Error(), "MultiFactorAuthentication"):
		return hint.With(err, "wait for the next code and try again")
	case Denied(err):
		return hint.With(err, "check that the role exists, that it trusts the caller, and that the caller has sts:AssumeRole")
	}
	return err
}

func temporary(c *types.Credentials) aws.Credentials {
	if c == nil {
		return aws.Credentials{}
	}
	return aws.Credentials{
		AccessKeyID: aws.ToString(c.AccessKeyId), SecretAccessKey: aws.ToString(c.SecretAccessKey), SessionToken: aws.ToString(c.SessionToken),
		CanExpire: c.Expiration != nil, Expires: aws.ToTime(c.Expiration),
	}
}

// askCode returns when ctx ends, even if the person has not answered.
func (l *Loader) askCode(ctx context.Context, r role) (string, error) {
	needed := r.label() + " needs an MFA code"
	if l.MFA == nil {
		return "", hint.With(errors.New(needed+", and there is no terminal to ask on"),
			"run the command once in a terminal; kcm keeps the session")
	}
	l.asking.Lock()
	defer l.asking.Unlock()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	var code string
	answered := make(chan error, 1)
	go func() {
		var err error
		code, err = l.MFA(r.mfaSerial)
		answered <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-answered:
		if err != nil {
			return "", fmt.Errorf("%s: %w", needed, err)
		}
	}
	if code = strings.Join(strings.Fields(code), ""); len(code) != 6 || strings.Trim(code, "0123456789") != "" {
		return "", hint.With(errors.New(needed+" of six digits"), "try again with the code that the device shows")
	}
	return code, nil
}
