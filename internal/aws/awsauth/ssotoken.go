package awsauth

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/text/hint"
)

// A login is refreshed when it has less than this to live, as the AWS CLI does.
const refreshAhead = 15 * time.Minute

// An ssoToken is a file in the AWS CLI's cache of logins.
type ssoToken struct {
	StartURL              string `json:"startUrl"`
	Region                string `json:"region"`
	AccessToken           string `json:"accessToken"`
	ExpiresAt             string `json:"expiresAt"`
	ClientID              string `json:"clientId,omitempty"`
	ClientSecret          string `json:"clientSecret,omitempty"`
	RegistrationExpiresAt string `json:"registrationExpiresAt,omitempty"`
	RefreshToken          string `json:"refreshToken,omitempty"`
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// lasts reports whether the token is good for d more.
func (t ssoToken) lasts(d time.Duration) bool {
	return t.AccessToken != "" && time.Until(parseTimestamp(t.ExpiresAt)) > d
}

func (t *ssoToken) take(out *ssooidc.CreateTokenOutput) {
	expires := time.Now().Add(time.Duration(out.ExpiresIn) * time.Second)
	t.AccessToken, t.ExpiresAt = aws.ToString(out.AccessToken), timestamp(expires)
	t.RefreshToken = cmp.Or(aws.ToString(out.RefreshToken), t.RefreshToken)
}

func tokenDir() string { return filepath.Join(xdg.Home(), ".aws", "sso", "cache") }

func (s *Session) tokenFile() string {
	if s.file != "" {
		return s.file
	}
	return filepath.Join(tokenDir(), fmt.Sprintf("%x.json", sha1.Sum([]byte(cmp.Or(s.Name, s.StartURL)))))
}

func (s *Session) readToken() (ssoToken, error) {
	var t ssoToken
	data, err := bounded.File(s.tokenFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t, s.needsLogin("has not been made, or was ended")
	case err != nil:
		return t, s.needsLogin(fmt.Sprintf("cannot be read: %v", err))
	case json.Unmarshal(data, &t) != nil:
		return t, s.needsLogin("is damaged")
	}
	return t, nil
}

func (s *Session) writeToken(t ssoToken) error {
	data, err := json.Marshal(t)
	if err == nil {
		err = xdg.Save(s.tokenFile(), data)
	}
	if err != nil {
		return hint.With(fmt.Errorf("cannot save %s: %w", s.label(), err),
			"check the permissions of %s, and the free space", filepath.Dir(s.tokenFile()))
	}
	return nil
}

func (s *Session) lockToken(ctx context.Context) (release func(), err error) {
	return credcache.Lock(ctx, stamp.Digest("sso-token", s.tokenFile()))
}

// accessToken returns the login's token, refreshed if that is due. It never logs in.
func (s *Session) accessToken(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token.lasts(0) {
		return s.token.AccessToken, nil
	}
	t, err := s.readToken()
	if err == nil && !t.lasts(refreshAhead) && t.RefreshToken != "" {
		t, err = s.refresh(ctx)
	}
	if err != nil {
		return "", err
	}
	if !t.lasts(0) {
		return "", s.needsLogin("has expired")
	}
	s.token = t
	return t.AccessToken, nil
}

// refresh holds a lock, because a refresh token may work only once. If the
// refresh is refused, it returns the token as it was.
func (s *Session) refresh(ctx context.Context) (ssoToken, error) {
	release, err := s.lockToken(ctx)
	if err != nil {
		return ssoToken{}, err
	}
	defer release()
	t, err := s.readToken()
	if err != nil || t.lasts(refreshAhead) {
		return t, err
	}
	out, err := ssooidc.NewFromConfig(s.config).CreateToken(ctx, &ssooidc.CreateTokenInput{
		GrantType: aws.String("refresh_token"), ClientId: &t.ClientID, ClientSecret: &t.ClientSecret, RefreshToken: &t.RefreshToken,
	})
	refused := Code(err) != "" && !throttled(err) && status(err) < http.StatusInternalServerError
	switch {
	case err == nil && aws.ToString(out.AccessToken) != "":
		t.take(out)
		return t, s.writeToken(t)
	case refused:
		credcache.Store(t.refusalName(), true)
		return t, nil
	case t.lasts(0):
		return t, nil
	}
	return t, fmt.Errorf("cannot refresh %s: %w", s.label(), Explain(cmp.Or(err, ErrNotAWS)))
}
