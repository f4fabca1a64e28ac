package awsauth

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/signin"
	"github.com/aws/aws-sdk-go-v2/service/signin/types"
	smithyrand "github.com/aws/smithy-go/rand"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// The AWS CLI refreshes a session of "aws login" when it has this long to live. The
// SDK waits until it has expired, and so is not used for it.
const consoleRefreshAhead = 5 * time.Minute

// A consoleToken is a file that "aws login" saved.
type consoleToken struct {
	AccessToken struct {
		AccessKeyID     string `json:"accessKeyId"`
		SecretAccessKey string `json:"secretAccessKey"`
		SessionToken    string `json:"sessionToken"`
		AccountID       string `json:"accountId"`
		ExpiresAt       string `json:"expiresAt"`
	} `json:"accessToken"`
	RefreshToken string `json:"refreshToken"`
	ClientID     string `json:"clientId"`
	DPoPKey      string `json:"dpopKey"`
	// SignInRegion is the only one that can refresh the session. Older files lack it.
	SignInRegion string `json:"signInRegion,omitempty"`
}

func (t consoleToken) credentials() aws.Credentials {
	a := t.AccessToken
	return aws.Credentials{
		AccessKeyID: a.AccessKeyID, SecretAccessKey: a.SecretAccessKey, SessionToken: a.SessionToken,
		CanExpire: true, Expires: parseTimestamp(a.ExpiresAt),
	}
}

// consoleLogin serves a profile that "aws login" made.
func (c chain) consoleLogin(profile, session string) *source {
	dir := xdg.Expand(cmp.Or(os.Getenv("AWS_LOGIN_CACHE_DIRECTORY"), "~/.aws/login/cache"))
	path := filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(session))))
	name, label := stamp.Digest("login", path), fmt.Sprintf("the login of profile %q", profile)
	fetch := func(ctx context.Context) (aws.Credentials, error) {
		release, err := credcache.Lock(ctx, name) // A refresh token works once.
		if err != nil {
			return aws.Credentials{}, err
		}
		defer release()
		keys, err := consoleCredentials(ctx, c.config, path)
		if err != nil {
			err = fmt.Errorf("cannot use %s: %w", label, err)
			return keys, hint.With(err, `run "aws login --profile %s"`, text.Safe(text.Word(profile)))
		}
		return keys, nil
	}
	renew := func(ctx context.Context) error {
		_, err := fetch(ctx)
		return err
	}
	return c.loader.share(&source{name: name, label: label, files: []string{path}, fetch: fetch, renew: renew})
}

// consoleCredentials returns the keys of a saved session, refreshed if that is due.
func consoleCredentials(ctx context.Context, cfg aws.Config, path string) (aws.Credentials, error) {
	saved, err := bounded.File(path)
	if errors.Is(err, fs.ErrNotExist) {
		return aws.Credentials{}, errors.New("it has not been made, or was ended")
	} else if err != nil {
		return aws.Credentials{}, err
	}
	var t consoleToken
	if json.Unmarshal(saved, &t) != nil || !t.credentials().HasKeys() || t.RefreshToken == "" || t.ClientID == "" || t.DPoPKey == "" {
		return aws.Credentials{}, fmt.Errorf("%s is damaged", path)
	}
	if time.Until(t.credentials().Expires) > consoleRefreshAhead {
		return t.credentials(), nil
	}
	if err := t.refresh(ctx, cfg); err != nil {
		return aws.Credentials{}, err
	}
	return t.credentials(), t.saveOver(path, saved)
}

func (t *consoleToken) refresh(ctx context.Context, cfg aws.Config) error {
	key, err := parseProofKey(t.DPoPKey)
	if err != nil {
		return err
	}
	cfg.Region = cmp.Or(t.SignInRegion, cfg.Region)
	next := cfg.HTTPClient
	cfg.HTTPClient = smithyhttp.ClientDoFunc(func(req *http.Request) (*http.Response, error) {
		proof, err := proveKey(key, req)
		if err != nil {
			return nil, err
		}
		req.Header.Set("DPoP", proof)
		return next.Do(req)
	})
	out, err := signin.NewFromConfig(cfg).CreateOAuth2Token(ctx, &signin.CreateOAuth2TokenInput{
		TokenInput: &types.CreateOAuth2TokenRequestBody{
			GrantType: aws.String("refresh_token"), ClientId: &t.ClientID, RefreshToken: &t.RefreshToken,
		},
	})
	if err != nil {
		return Explain(err)
	}
	if out.TokenOutput == nil || out.TokenOutput.AccessToken == nil {
		return ErrNotAWS
	}
	keys, life := out.TokenOutput.AccessToken, time.Duration(aws.ToInt32(out.TokenOutput.ExpiresIn))*time.Second
	t.AccessToken.AccessKeyID = aws.ToString(keys.AccessKeyId)
	t.AccessToken.SecretAccessKey = aws.ToString(keys.SecretAccessKey)
	t.AccessToken.SessionToken = aws.ToString(keys.SessionToken)
	t.AccessToken.ExpiresAt = timestamp(time.Now().Add(life))
	t.RefreshToken = cmp.Or(aws.ToString(out.TokenOutput.RefreshToken), t.RefreshToken)
	return nil
}

// saveOver writes t, and keeps the fields of the old file that only the AWS CLI knows.
func (t consoleToken) saveOver(path string, old []byte) error {
	updated, err := json.Marshal(t)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	for _, content := range [][]byte{old, updated} {
		if err := json.Unmarshal(content, &fields); err != nil {
			return err
		}
	}
	merged, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return xdg.Save(path, merged)
}

func parseProofKey(encoded string) (*ecdsa.PrivateKey, error) {
	if block, _ := pem.Decode([]byte(encoded)); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil && key.Params().Name == "P-256" {
			return key, nil
		}
	}
	return nil, errors.New("its saved key is damaged")
}

// proveKey returns a DPoP proof (RFC 9449): a JWT which shows that a request comes
// from the holder of the key that the session is bound to.
func proveKey(key *ecdsa.PrivateKey, req *http.Request) (string, error) {
	const size = 32 // bytes in a coordinate of P-256
	encode := base64.RawURLEncoding.EncodeToString
	point, err := key.PublicKey.Bytes()
	if err != nil {
		return "", err
	}
	id, err := smithyrand.NewUUID(rand.Reader).GetUUID()
	if err != nil {
		return "", err
	}
	header := fmt.Appendf(nil, `{"typ":"dpop+jwt","alg":"ES256","jwk":{"kty":"EC","crv":"P-256","x":%q,"y":%q}}`,
		encode(point[1:1+size]), encode(point[1+size:]))
	claims := fmt.Appendf(nil, `{"htm":%q,"htu":%q,"iat":%d,"jti":%q}`, req.Method, req.URL, time.Now().Unix(), id)
	signed := encode(header) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, key, digest[:])
	if err != nil {
		return "", err
	}
	signature := append(r.FillBytes(make([]byte, size)), s.FillBytes(make([]byte, size))...)
	return signed + "." + encode(signature), nil
}
