package testcluster

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/testing/standin"
)

const (
	tokenPrefix  = "k8s-aws-v1."
	maxTokenSize = 4096
	// tokenLife counts from X-Amz-Date, whatever X-Amz-Expires says.
	tokenLife = 15 * time.Minute
	// clockSkew is how far ahead a signer's clock may be.
	clockSkew = 5 * time.Minute
	algorithm = "AWS4-HMAC-SHA256"
)

var allowedKeys = []string{
	"action", "version", "x-amz-algorithm", "x-amz-credential", "x-amz-date",
	"x-amz-expires", "x-amz-security-token", "x-amz-signature", "x-amz-signedheaders",
}

// A verifier checks an EKS token as aws-iam-authenticator does, and then its
// signature as STS would. It shares no code with the SDK that signs kcm's
// tokens, so that one mistake cannot be on both sides.
type verifier struct {
	name, account, region string
	key                   func(id string) (standin.Key, bool)
	// extraSTS, if set, is a URL that counts as STS in the cluster's region.
	extraSTS string
}

// verify returns the ARN of the token's signer.
func (v verifier) verify(token string, now time.Time) (string, error) {
	r, err := parseToken(token)
	if err != nil {
		return "", err
	}
	region, ok := stsRegion(r.host, v.region)
	switch {
	case r.scheme+"://"+r.host == v.extraSTS:
		region = v.region
	case r.scheme != "https":
		return "", fmt.Errorf("the scheme is %q, not https", r.scheme)
	case !ok:
		return "", fmt.Errorf("host %q is not STS in the partition of %s", r.host, v.region)
	}

	date := r.params["x-amz-date"]
	signed, err := time.Parse("20060102T150405Z", date)
	switch {
	case err != nil:
		return "", fmt.Errorf("X-Amz-Date %q is not a time", date)
	case now.After(signed.Add(tokenLife)):
		return "", errors.New("the token has expired")
	case signed.After(now.Add(clockSkew)):
		return "", errors.New("the token is dated in the future")
	}

	id, scope, _ := strings.Cut(r.params["x-amz-credential"], "/")
	if want := date[:8] + "/" + region + "/sts/aws4_request"; scope != want {
		return "", fmt.Errorf("the credential's scope is %q, not %q", scope, want)
	}
	key, ok := v.key(id)
	switch {
	case !ok:
		return "", errors.New("the access key is unknown")
	case key.Token != r.params["x-amz-security-token"]:
		return "", errors.New("the session token is not the key's")
	case !key.Expires.IsZero() && now.After(key.Expires):
		return "", errors.New("the credentials have expired")
	case r.signature(v.name, scope, key.Secret) != r.params["x-amz-signature"]:
		return "", errors.New("the signature does not match: another secret or another cluster name")
	case key.Account() != v.account:
		return "", fmt.Errorf("%s has no access to the cluster", key.ARN)
	}
	return key.ARN, nil
}

// A request is the presigned call inside a token.
type request struct {
	scheme, host string
	query        url.Values
	// params is query with its keys in lower case.
	params map[string]string
}

func parseToken(token string) (request, error) {
	if len(token) > maxTokenSize {
		return request{}, fmt.Errorf("the token is over %d bytes", maxTokenSize)
	}
	encoded, ok := strings.CutPrefix(token, tokenPrefix)
	if !ok {
		return request{}, fmt.Errorf("the token lacks the prefix %q", tokenPrefix)
	}
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return request{}, errors.New("the token is not unpadded base64url")
	}
	u, err := url.Parse(string(raw))
	switch {
	case err != nil:
		return request{}, errors.New("the token holds no URL")
	case u.Path != "/":
		return request{}, fmt.Errorf("the path is %q, not /", u.Path)
	}
	r := request{scheme: u.Scheme, host: u.Host, params: map[string]string{}}
	if r.query, err = url.ParseQuery(u.RawQuery); err != nil {
		return request{}, errors.New("the query is malformed")
	}
	for key, values := range r.query {
		lower := strings.ToLower(key)
		if !slices.Contains(allowedKeys, lower) {
			return request{}, fmt.Errorf("query key %q is not allowed", key)
		}
		if _, seen := r.params[lower]; seen || len(values) != 1 {
			return request{}, fmt.Errorf("query key %q is repeated", lower)
		}
		r.params[lower] = values[0]
	}
	for _, want := range [][2]string{
		{"action", "GetCallerIdentity"},
		{"version", "2011-06-15"},
		{"x-amz-algorithm", algorithm},
		// The replay adds no other header that a client could have signed.
		{"x-amz-signedheaders", "host;x-k8s-aws-id"},
	} {
		if got := r.params[want[0]]; got != want[1] {
			return request{}, fmt.Errorf("%s is %q, not %q", want[0], got, want[1])
		}
	}
	if n, err := strconv.Atoi(r.params["x-amz-expires"]); err != nil || n < 0 || n > 900 {
		return request{}, errors.New("x-amz-expires is not a number from 0 to 900")
	}
	return r, nil
}

// signature is Signature Version 4 of the request as the cluster replays it,
// with its own name in x-k8s-aws-id.
func (r request) signature(cluster, scope, secret string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(r.query)) {
		if !strings.EqualFold(key, "X-Amz-Signature") {
			pairs = append(pairs, escape(key)+"="+escape(r.query.Get(key)))
		}
	}
	canonical := strings.Join([]string{
		"GET", "/", strings.Join(pairs, "&"),
		"host:" + r.host, "x-k8s-aws-id:" + cluster, "",
		r.params["x-amz-signedheaders"], digest(""),
	}, "\n")

	// The key is chained through the scope's parts, and then signs.
	steps := append(strings.Split(scope, "/"), strings.Join([]string{algorithm, r.params["x-amz-date"], scope, digest(canonical)}, "\n"))
	sum := []byte("AWS4" + secret)
	for _, step := range steps {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(step))
		sum = mac.Sum(nil)
	}
	return hex.EncodeToString(sum)
}

func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// A partition is known by the start of its regions' names.
type partition struct{ regionPrefix, suffix, dualStackSuffix string }

var partitions = []partition{
	{"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
	{"us-gov-", "amazonaws.com", "api.aws"},
	{"eusc-de-", "amazonaws.eu", "api.amazonwebservices.eu"},
	{"", "amazonaws.com", "api.aws"},
}

func partitionOf(region string) partition {
	return partitions[slices.IndexFunc(partitions, func(p partition) bool { return strings.HasPrefix(region, p.regionPrefix) })]
}

var stsHost = regexp.MustCompile(`^sts(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.(.+)$`)

// stsRegion returns the region that host signs for, if it is STS in the same
// partition as clusterRegion.
func stsRegion(host, clusterRegion string) (string, bool) {
	home := partitionOf(clusterRegion)
	if host == "sts.amazonaws.com" {
		return "us-east-1", home.regionPrefix == ""
	}
	m := stsHost.FindStringSubmatch(host)
	if m == nil {
		return "", false
	}
	return m[1], partitionOf(m[1]) == home && (m[2] == home.suffix || m[2] == home.dualStackSuffix)
}
