package awsauth

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/host/trace"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

const (
	// Off EC2 nothing answers, and the SDK would go on trying for five seconds.
	instanceTimeout = 1200 * time.Millisecond
	ecsAgent        = "169.254.170.2"
)

// instance is the role of this EC2 instance. absent makes the error for having none.
func (c chain) instance(absent func() error) *source {
	host, _ := os.Hostname() // Machines may share a home folder.
	return c.loader.share(&source{
		name: stamp.Digest("instance", host), label: "this machine's role",
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			cfg := c.config
			cfg.HTTPClient, cfg.Retryer = nil, func() aws.Retryer { return aws.NopRetryer{} }
			start := time.Now()
			limited, cancel := context.WithTimeout(ctx, instanceTimeout)
			defer cancel()
			keys, err := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = imds.NewFromConfig(cfg) }).Retrieve(limited)
			result := "gave credentials"
			if err != nil && ctx.Err() == nil {
				result, err = clean(err.Error()), absent()
			}
			trace.Done(ctx, start, "EC2 instance metadata", result)
			return keys, err
		},
	})
}

// container is the role of this ECS task or EKS pod.
func (c chain) container() (*source, error) {
	address := c.env.ContainerCredentialsEndpoint
	if path := c.env.ContainerCredentialsRelativePath; path != "" {
		address = "http://" + ecsAgent + path
	}
	if !mayHoldCredentials(address) {
		return nil, hint.With(fmt.Errorf("the container's credentials are said to be at %q", secret.URL(address)),
			"AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, this machine, or the ECS or EKS agent")
	}
	host, _ := os.Hostname()
	tokenFile := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
	s := &source{name: stamp.Digest("container", host, address, c.env.ContainerAuthorizationToken, tokenFile), label: "this container's role"}
	if tokenFile != "" {
		s.files = []string{tokenFile}
	}
	s.fetch = func(ctx context.Context) (aws.Credentials, error) {
		keys, err := endpointcreds.New(address, func(o *endpointcreds.Options) {
			o.HTTPClient, o.Retryer, o.AuthorizationToken = c.config.HTTPClient, c.config.Retryer(), c.env.ContainerAuthorizationToken
			if tokenFile != "" {
				o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
					token, err := bounded.File(tokenFile)
					return strings.TrimSpace(string(decode.Text(token))), err
				})
			}
		}).Retrieve(ctx)
		if err != nil {
			err = hint.With(fmt.Errorf("cannot use %s: %w", s.label, Explain(err)),
				"check the AWS_CONTAINER_ variables, and the role of the task or pod")
		}
		return keys, err
	}
	return c.loader.share(s), nil
}

// mayHoldCredentials keeps the container's token from crossing a network in clear.
func mayHoldCredentials(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || ip.IsLoopback() ||
		slices.Contains([]string{"localhost", ecsAgent, "169.254.170.23", "fd00:ec2::23"}, u.Hostname())
}
