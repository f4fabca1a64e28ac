package testcluster

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"kcm/internal/testing/standin"
)

// A draft is a token before the SDK signs it. Nothing is sent to its URL.
type draft struct {
	url, region string
	header      http.Header
	key         standin.Key
	at          time.Time
	// tamper changes the signed URL.
	tamper func(string) string
}

func (d draft) token(t *testing.T) string {
	t.Helper()
	req, err := http.NewRequest(http.MethodGet, d.url, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header = d.header
	credentials := aws.Credentials{AccessKeyID: d.key.ID, SecretAccessKey: d.key.Secret, SessionToken: d.key.Token}
	signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), credentials, req, digest(""), "sts", d.region, d.at)
	if err != nil {
		t.Fatal(err)
	}
	if d.tamper != nil {
		signed = d.tamper(signed)
	}
	return tokenPrefix + base64.RawURLEncoding.EncodeToString([]byte(signed))
}

func TestVerifierAppliesEveryRule(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	const arn = "arn:aws:sts::" + standin.DefaultAccount + ":assumed-role/dev/x"
	session := standin.Key{ID: "SESSION", Secret: "s", Token: "a+b/c= d", Expires: now.Add(time.Minute), ARN: arn}
	lapsed := standin.Key{ID: "LAPSED", Secret: "s", Token: "t", Expires: now.Add(-time.Second), ARN: arn}
	outsider := standin.Key{ID: "OUTSIDER", Secret: "s", ARN: "arn:aws:iam::999999999999:user/x"}
	keys := map[string]standin.Key{standin.DefaultKey.ID: standin.DefaultKey, session.ID: session, lapsed.ID: lapsed, outsider.ID: outsider}

	replace := func(old, with string) func(*draft) {
		return func(d *draft) { d.url = strings.Replace(d.url, old, with, 1) }
	}
	host := func(host, region string) func(*draft) {
		return func(d *draft) {
			replace("sts.us-east-1.amazonaws.com", host)(d)
			d.region = region
		}
	}
	for _, tt := range []struct {
		name, clusterRegion string
		change              func(*draft)
		refusal             string
	}{
		{"long-lived key", "us-east-1", func(*draft) {}, ""},
		{"session", "us-east-1", func(d *draft) { d.key = session }, ""},
		{"past X-Amz-Expires", "us-east-1", func(d *draft) { d.at = now.Add(-14 * time.Minute) }, ""},
		{"another region", "eu-west-1", func(*draft) {}, ""},
		{"global host", "eu-west-1", host("sts.amazonaws.com", "us-east-1"), ""},
		{"FIPS", "us-east-1", host("sts-fips.us-east-2.amazonaws.com", "us-east-2"), ""},
		{"dual-stack", "us-east-1", host("sts.eu-west-1.api.aws", "eu-west-1"), ""},
		{"China", "cn-north-1", host("sts.cn-northwest-1.amazonaws.com.cn", "cn-northwest-1"), ""},
		{"GovCloud", "us-gov-east-1", host("sts.us-gov-west-1.amazonaws.com", "us-gov-west-1"), ""},
		{"sovereign cloud", "eusc-de-east-1", host("sts.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1"), ""},

		{"another partition", "us-gov-west-1", func(*draft) {}, "is not STS"},
		{"global host in China", "cn-north-1", host("sts.amazonaws.com", "us-east-1"), "is not STS"},
		{"custom endpoint", "us-east-1", host("127.0.0.1", "us-east-1"), "is not STS"},
		{"port", "us-east-1", host("sts.us-east-1.amazonaws.com:8443", "us-east-1"), "is not STS"},
		{"scope of another region", "us-east-1", func(d *draft) { d.region = "eu-west-1" }, "scope"},
		{"http", "us-east-1", replace("https", "http"), "scheme"},
		{"path", "us-east-1", replace("/?", "/x?"), "path"},
		{"another action", "us-east-1", replace("GetCallerIdentity", "GetSessionToken"), "action"},
		{"extra key", "us-east-1", replace("?", "?X=1&"), "not allowed"},
		{"repeated key", "us-east-1", replace("?", "?action=GetCallerIdentity&"), "repeated"},
		{"no X-Amz-Expires", "us-east-1", replace("&X-Amz-Expires=60", ""), "x-amz-expires"},
		{"long X-Amz-Expires", "us-east-1", replace("=60", "=901"), "x-amz-expires"},
		{"name not signed", "us-east-1", func(d *draft) { d.header = http.Header{} }, "signedheaders"},
		{"extra signed header", "us-east-1", func(d *draft) { d.header.Set("X-Other", "1") }, "signedheaders"},
		{"another cluster", "us-east-1", func(d *draft) { d.header.Set("X-K8s-Aws-Id", "other") }, "signature"},
		{"wrong secret", "us-east-1", func(d *draft) { d.key.Secret = "wrong" }, "signature"},
		{"changed after signing", "us-east-1", func(d *draft) {
			d.tamper = func(s string) string { return strings.Replace(s, "Expires=60", "Expires=61", 1) }
		}, "signature"},
		{"unknown key", "us-east-1", func(d *draft) { d.key.ID = "UNKNOWN" }, "unknown"},
		{"no session token", "us-east-1", func(d *draft) { d.key = session; d.key.Token = "" }, "session token"},
		{"expired credentials", "us-east-1", func(d *draft) { d.key = lapsed }, "credentials have expired"},
		{"old", "us-east-1", func(d *draft) { d.at = now.Add(-tokenLife - time.Second) }, "token has expired"},
		{"from the future", "us-east-1", func(d *draft) { d.at = now.Add(time.Hour) }, "future"},
		{"too large", "us-east-1", func(d *draft) { d.key.Token = strings.Repeat("x", maxTokenSize) }, "over 4096"},
		{"another account", "us-east-1", func(d *draft) { d.key = outsider }, "no access"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := draft{
				url:    "https://sts.us-east-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60",
				region: "us-east-1", header: http.Header{"X-K8s-Aws-Id": {"prod"}}, key: standin.DefaultKey, at: now,
			}
			tt.change(&d)
			v := verifier{name: "prod", account: standin.DefaultAccount, region: tt.clusterRegion, key: func(id string) (standin.Key, bool) {
				key, ok := keys[id]
				return key, ok
			}}
			got, err := v.verify(d.token(t), now)
			if tt.refusal == "" && (err != nil || got != d.key.ARN) {
				t.Errorf("got %q, %v; want %q", got, err, d.key.ARN)
			}
			if tt.refusal != "" && (err == nil || !strings.Contains(err.Error(), tt.refusal)) {
				t.Errorf("got %q, %v; want a refusal about %q", got, err, tt.refusal)
			}
		})
	}
}

func TestVerifierRefusesOtherEncodings(t *testing.T) {
	for token, want := range map[string]string{"abc": "prefix", tokenPrefix + "YQ==": "unpadded"} {
		if _, err := parseToken(token); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal about %q", token, err, want)
		}
	}
}
