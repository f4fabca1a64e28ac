// Package awsauth finds AWS credentials: the ambient ones, a profile's, a role's
// or those of an IAM Identity Center login.
//
// The SDK makes the calls. The files are read and the chain of sources is put
// together here, because the SDK's own breaks these guarantees:
//   - A file that the AWS CLI accepts gives the identity that the AWS CLI has.
//     Only where the AWS CLI fails is a file read as the SDK would read it.
//   - A named profile gives its own credentials or an error, never another identity's.
//   - A configured endpoint reaches every client, those inside the chain too.
//   - Temporary credentials can outlive the process, so a role is assumed once.
//   - No error holds a secret, and each names a remedy where there is one.
package awsauth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"kcm/internal/host/trace"
)

// A Loader makes identities that share connections and sources. It fetches each
// source once and remembers a failure, so it serves one run. The zero value is
// usable, and its methods are safe for concurrent use.
type Loader struct {
	// Region is where STS is called, if the configured region is missing or in
	// another partition.
	Region string
	// MFA asks for the current code of a device. Calls never overlap. If it is
	// nil, a profile that needs a code fails.
	MFA func(serial string) (string, error)
	// Remember keeps temporary credentials on disk. Those that took an MFA code
	// are always kept, because a code works only once.
	Remember bool

	asking  sync.Mutex
	mu      sync.Mutex
	clients map[string]*http.Client // by CA bundle
	sources map[string]*source      // by name
	pacers  map[string]*pacer       // by region
}

// An Identity is one principal, and the settings to call AWS with.
type Identity struct {
	// Config makes clients. Its region is never empty.
	Config aws.Config
	// Region is the configured region, if there is one.
	Region string

	loader *Loader
	source *source
}

// Profile returns the identity of a profile. The empty name stands for the
// ambient credentials. It makes no call.
func (l *Loader) Profile(ctx context.Context, name string) (*Identity, error) {
	s, err := loadSettings(ctx, name)
	if err != nil {
		return nil, err
	}
	id, err := l.identity(ctx, s, name)
	if err == nil {
		return id, nil
	}
	if second, ok := s.forgiving(name); ok {
		trace.Printf(ctx, "by the AWS CLI's rules, %v: trying those of the Go SDK", err)
		if id, err := l.identity(ctx, second, name); err == nil {
			return id, nil
		}
	}
	return nil, cmp.Or(s.catalogue.fault, err)
}

// identity returns who a profile is by one reading of the files.
func (l *Loader) identity(ctx context.Context, s settings, name string) (*Identity, error) {
	id, err := l.anonymous(s)
	if err != nil {
		return nil, err
	}
	if s.broken == nil {
		s.broken = s.catalogue.checkSession(s.profile.Profile)
	}
	if name != "" && s.broken != nil {
		return nil, s.broken
	}
	c := chain{ctx, l, id.Config, s}
	var src *source
	if name == "" {
		src, err = c.ambient()
	} else {
		src, err = c.profile(name)
	}
	if err != nil {
		return nil, err
	}
	return id.with(src), nil
}

// anonymous returns an identity that has settings and no credentials yet.
func (l *Loader) anonymous(s settings) (*Identity, error) {
	client := l.httpClient(cmp.Or(s.env.CustomCABundle, s.profile.CustomCABundle, os.Getenv("REQUESTS_CA_BUNDLE")))
	retryer := newRetryer(cmp.Or(s.env.RetryMaxAttempts, s.profile.RetryMaxAttempts))
	id := &Identity{loader: l, Region: cmp.Or(s.env.Region, s.profile.Region)}
	id.Config = aws.Config{
		Region:     cmp.Or(id.Region, l.Region, PartitionOf(s.profile.SSORegion).Home),
		HTTPClient: client,
		Retryer:    func() aws.Retryer { return retryer },
		APIOptions: []func(*middleware.Stack) error{l.waitWhenThrottled},
		Logger:     logging.Nop{},
		AppID:      "kcm",
	}
	if l.Region != "" && PartitionOf(l.Region).ID != PartitionOf(id.Config.Region).ID {
		id.Config.Region = l.Region
	}
	// Clients look here for FIPS, dual-stack and their own service's endpoint.
	id.Config.ConfigSources = append(id.Config.ConfigSources, s.env, s.profile)
	ignore := cmp.Or(s.env.IgnoreConfiguredEndpoints, s.profile.IgnoreConfiguredEndpoints)
	if endpoint := cmp.Or(s.env.BaseEndpoint, s.profile.BaseEndpoint); endpoint != "" && !aws.ToBool(ignore) {
		id.Config.BaseEndpoint = &endpoint
	}
	return id, nil
}

func (id *Identity) with(s *source) *Identity {
	next := *id
	next.source, next.Config.Credentials = s, s
	return &next
}

// Assume returns the identity of a role that id assumes. It makes no call.
func (id *Identity) Assume(roleARN, sessionName string) *Identity {
	return id.with(id.loader.assume(id.Config, id.source, role{arn: roleARN, session: sessionName}))
}

// Label says in words whose the credentials are.
func (id *Identity) Label() string { return id.source.label }

// Credentials fetches the keys.
func (id *Identity) Credentials(ctx context.Context) (aws.Credentials, error) {
	return id.source.Retrieve(ctx)
}

// Inputs returns the files that decide whose keys these are, beside [Files] and
// the AWS variables. If known is false, a program decides that.
func (id *Identity) Inputs() (files []string, known bool) {
	root := id.source.root()
	return root.files, !root.opaque
}

// Account asks STS which account the credentials belong to, which also shows
// that they are valid. If the configured region turns out not to be enabled, id
// moves to its partition's home region.
func (id *Identity) Account(ctx context.Context) (string, error) {
	if _, err := id.Credentials(ctx); err != nil {
		return "", err
	}
	out, err := sts.NewFromConfig(id.Config).GetCallerIdentity(ctx, nil)
	if home := PartitionOf(id.Config.Region).Home; Unrecognised(err) && home != "" && home != id.Config.Region {
		id.Config.Region = home
		return id.Account(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s: %w", id.source.label, Explain(err))
	}
	if aws.ToString(out.Account) == "" {
		return "", ErrNotAWS
	}
	return *out.Account, nil
}
