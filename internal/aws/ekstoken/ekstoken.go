// Package ekstoken makes the tokens that EKS clusters accept.
package ekstoken

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/host/stamp"
	"kcm/internal/host/trace"
	"kcm/internal/text/hint"
)

const (
	// margin is how long before its credentials a token is said to end.
	margin = 30 * time.Second
	// sessionName is the AWS CLI's. Kubernetes user names may be made from it.
	sessionName = "EKSGetTokenAuth"
	// accepted is for how long after its signing EKS takes a token.
	accepted = 15 * time.Minute
)

// A Request says which cluster a token is for, and who signs it.
type Request struct {
	// Cluster is the cluster's name, or its ID on an Outpost.
	Cluster string
	// Region defaults to the configured one.
	Region string
	// Profile gives the credentials, or else SSOSession, Account and SSORole do.
	// By default they are the ambient ones. RoleARN is assumed with them.
	Profile                      string
	SSOSession, Account, SSORole string
	RoleARN                      string
	// ReadRole, unless it is empty, matches the role of the same login and account that signs instead.
	ReadRole string
	// NotAfter, unless it is zero, is when the cluster must stop accepting the token.
	NotAfter time.Time
	// MFA is as in [awsauth.Loader].
	MFA func(serial string) (string, error)
}

// Validate reports values that are malformed or contradict each other.
func (r Request) Validate() error {
	if arn, err := eksentry.ParseARN(r.Cluster); err == nil {
		return hint.With(errors.New("a token is made for a cluster's name, not its ARN"),
			"use --cluster-name %s --region %s", arn.Name, arn.Region)
	}
	switch sso := []string{r.SSOSession, r.Account, r.SSORole}; {
	case r.Cluster == "":
		return errors.New("--cluster-name or --cluster-id is needed")
	case strings.ContainsFunc(r.Cluster, func(c rune) bool { return c <= ' ' || c > '~' }):
		return fmt.Errorf("%q is not the name of an EKS cluster", r.Cluster)
	case cmp.Or(sso...) != "" && slices.Contains(sso, ""):
		return errors.New("--sso-session, --account and --sso-role must be given together")
	case r.SSOSession != "" && r.Profile != "":
		return errors.New("--sso-session and --profile cannot be used together")
	}
	return cmp.Or(eksentry.CheckRegion(r.Region), eksentry.CheckRole("--role-arn", r.RoleARN))
}

// Get returns a token, from disk if it can.
func Get(ctx context.Context, r Request) (warm.Token, error) {
	var age time.Duration
	if !r.NotAfter.IsZero() {
		age = max(accepted-time.Until(r.NotAfter), 0)
	}
	saved, isWarm := warm.Load(r.Flags())
	isWarm = isWarm && age == 0
	if isWarm && !trace.On(ctx) {
		return saved, nil
	}
	e := warm.Entry{Files: stamp.Files{}}
	e.Files.AddContent(awsauth.Files())
	loader := &awsauth.Loader{Region: r.Region, MFA: r.MFA, Remember: true}
	defer loader.Close()
	id, err := r.Identity(ctx, loader)
	if err != nil {
		return warm.Token{}, err
	}
	if isWarm {
		trace.Printf(ctx, "a saved token for these credentials is valid until %s", saved.Expires.Format(time.RFC3339))
		return saved, nil
	}
	inputs, known := id.Inputs()
	e.Files.AddContent(inputs...)
	if e.Token, err = sign(ctx, id, r.Cluster, cmp.Or(r.Region, id.Region, id.Config.Region), age); err == nil && known && age == 0 {
		warm.Store(r.Flags(), e)
	}
	return e.Token, err
}

// Flags returns the request as the flags of "kcm token eks".
func (r Request) Flags() warm.Flags {
	flags := warm.Flags{
		"--cluster-name": r.Cluster, "--region": r.Region, "--profile": r.Profile, "--role-arn": r.RoleARN,
		"--sso-session": r.SSOSession, "--account": r.Account, "--sso-role": r.SSORole, warm.ReadRole: r.ReadRole,
	}
	maps.DeleteFunc(flags, func(_, value string) bool { return value == "" })
	return flags
}

// Identity returns who signs. It makes no call, except to find a read role.
func (r Request) Identity(ctx context.Context, loader *awsauth.Loader) (id *awsauth.Identity, err error) {
	if r.SSOSession != "" {
		trace.Printf(ctx, "credentials: chose role %s in account %s, because --sso-session names %q", r.SSORole, r.Account, r.SSOSession)
		session, err := loader.Session(ctx, r.SSOSession)
		if err != nil {
			return nil, err
		}
		id = session.Role(r.Account, r.SSORole)
	} else if id, err = loader.Profile(ctx, r.Profile); err != nil {
		return nil, err
	}
	if r.RoleARN != "" {
		// The cluster's region is enabled in the role's account; the configured one may not be.
		id.Config.Region = cmp.Or(r.Region, id.Config.Region)
		id = id.Assume(r.RoleARN, sessionName)
	}
	if r.ReadRole != "" {
		return id.AsReadRole(ctx, r.ReadRole)
	}
	return id, nil
}

// sign presigns a call to STS, which the cluster replays to learn who is asking.
// A token has no end of its own, so one that must end early is dated back by age.
func sign(ctx context.Context, id *awsauth.Identity, cluster, region string, age time.Duration) (warm.Token, error) {
	keys, err := id.Credentials(ctx)
	if err != nil {
		return warm.Token{}, err
	}
	expires := time.Now().Add(min(warm.Life, accepted-age))
	// Credentials with seconds to live still give a token that has not expired.
	if last := keys.Expires.Add(-min(margin, time.Until(keys.Expires)/4)); keys.CanExpire && last.Before(expires) {
		expires = last
	}
	trace.Printf(ctx, "signing for cluster %s in %s with %s, until %s", cluster, region, id.Label(), expires.UTC().Format(time.RFC3339))
	client := sts.NewFromConfig(id.Config, func(o *sts.Options) {
		// EKS refuses a token that names any host but STS's own.
		o.Region, o.BaseEndpoint = region, nil
		// It also demands X-Amz-Expires, which the SDK leaves out, and then ignores it.
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))
	})
	presigner := sts.NewPresignClient(client, func(o *sts.PresignOptions) { o.Presigner = backdating{v4.NewSigner(), age} })
	call, err := presigner.PresignGetCallerIdentity(ctx, nil)
	if err != nil {
		return warm.Token{}, fmt.Errorf("cannot sign the token: %w", awsauth.Explain(err))
	}
	value := "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(call.URL))
	return warm.Token{Value: value, Expires: expires.UTC().Truncate(time.Second)}, nil
}

// backdating signs as if it were earlier by age.
type backdating struct {
	signer *v4.Signer
	age    time.Duration
}

func (b backdating) PresignHTTP(
	ctx context.Context, keys aws.Credentials, r *http.Request, payloadHash, service, region string,
	now time.Time, options ...func(*v4.SignerOptions),
) (string, http.Header, error) {
	return b.signer.PresignHTTP(ctx, keys, r, payloadHash, service, region, now.Add(-b.age), options...)
}
