package ssm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"kcm/internal/aws/awsauth"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

const maxAnswer = 1 << 20

// A Client calls Systems Manager in one region.
type Client struct {
	id               *awsauth.Identity
	region, endpoint string
}

// NewClient makes no call.
func NewClient(ctx context.Context, id *awsauth.Identity, region string) (*Client, error) {
	endpoint, err := endpointOf(ctx, id.Config, region)
	return &Client{id, region, endpoint}, err
}

// endpointOf follows the SDK's order: variables, the profile, then AWS's own address.
func endpointOf(ctx context.Context, config aws.Config, region string) (string, error) {
	type serviceEndpoints interface {
		GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
	}
	ignored := strings.EqualFold(os.Getenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true")
	if url := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_SSM"), os.Getenv("AWS_ENDPOINT_URL")); url != "" && !ignored {
		return url, nil
	}
	for _, source := range config.ConfigSources {
		if s, ok := source.(serviceEndpoints); ok && !ignored {
			if url, found, err := s.GetServiceBaseEndpoint(ctx, "SSM"); found || err != nil {
				return url, err
			}
		}
	}
	if config.BaseEndpoint != nil {
		return *config.BaseEndpoint, nil
	}
	fips := sts.NewFromConfig(config).Options().EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled
	return awsEndpoint(ctx, region, fips)
}

// awsEndpoint asks STS's client, which is linked anyway and knows each partition's
// domain and FIPS names.
func awsEndpoint(ctx context.Context, region string, fips bool) (string, error) {
	resolved, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &region, UseFIPS: &fips})
	if err != nil {
		return "", err
	}
	return "https://ssm" + strings.TrimPrefix(resolved.URI.Host, "sts"), nil
}

// call sends request as JSON, and decodes the answer into what answer points at.
func (c *Client) call(ctx context.Context, action string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return awsauth.RepeatThrottled(ctx, func() error { return c.post(ctx, action, body, answer) })
}

func (c *Client) post(ctx context.Context, action string, body []byte, answer any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AmazonSSM."+action)
	keys, err := c.id.Credentials(ctx)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(body)
	if err := v4.NewSigner().SignHTTP(ctx, keys, req, hex.EncodeToString(sum[:]), "ssm", c.region, time.Now()); err != nil {
		return err
	}
	resp, err := c.id.Config.HTTPClient.Do(req)
	if err != nil {
		return hint.With(fmt.Errorf("cannot reach Systems Manager: %s", secret.Message(err.Error())), "check the network and any proxy")
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return refusal(action, resp.Status, data)
	}
	if json.Unmarshal(data, answer) != nil {
		return awsauth.ErrNotAWS
	}
	return nil
}

func refusal(action, status string, body []byte) error {
	var fault struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = json.Unmarshal(body, &fault) // the status stands in for what cannot be read
	code := fault.Type[strings.LastIndex(fault.Type, "#")+1:]
	err := fmt.Errorf("%s failed: %w", action, &smithy.GenericAPIError{Code: secret.Message(cmp.Or(code, status)), Message: secret.Message(fault.Message)})
	switch code {
	case "ThrottlingException":
		return hint.With(err, "wait a minute, and try again")
	case "TargetNotConnected", "InvalidTarget":
		return hint.With(err, "check that the instance is in this account and region, and runs the SSM agent")
	case "AccessDeniedException":
		return hint.With(err, "allow ssm:%s, or add ?profile=NAME to the hop", action)
	}
	return hint.With(err, "check the AWS login, and try again")
}
