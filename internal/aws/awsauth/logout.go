package awsauth

import (
	"context"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sso"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/text/hint"
)

// ErrNotRevoked is for a login that is gone from this machine, but that Identity
// Center could not be told about.
var ErrNotRevoked = errors.New("it was removed from this machine, but stays valid until it expires")

// SavedLogins returns the sessions that have a login in the AWS CLI's cache.
func (l *Loader) SavedLogins(ctx context.Context) ([]*Session, error) {
	catalogue, _ := ReadCatalogue() // It only gives the names.
	names := map[string]string{}
	for _, name := range catalogue.SessionNames() {
		names[(&Session{Name: name}).tokenFile()] = name
	}
	entries, err := os.ReadDir(tokenDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the saved logins: %w", err)
	}
	var sessions []*Session
	for _, entry := range entries {
		// Editors keep logins of their own here, under other names.
		if digest, ok := strings.CutSuffix(entry.Name(), ".json"); !ok || len(digest) != 2*sha1.Size {
			continue
		}
		file := filepath.Join(tokenDir(), entry.Name())
		t, _ := (&Session{file: file}).readToken()
		if t.AccessToken == "" && names[file] == "" {
			continue // It is a client's registration.
		}
		s, err := l.sessionAt(ctx, names[file], t.StartURL, t.Region)
		if err != nil {
			return nil, err
		}
		s.file = file
		sessions = append(sessions, s)
	}
	return sessions, nil
}

// Logout ends the login at Identity Center, and deletes it from this machine. It
// reports whether there was one.
func (s *Session) Logout(ctx context.Context) (existed bool, err error) {
	if _, err := os.Stat(s.tokenFile()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	// A token that has lapsed is refreshed first, since only a valid one can end the session.
	token, revokeErr := s.accessToken(ctx)
	if revokeErr == nil {
		_, revokeErr = s.portal.Logout(ctx, &sso.LogoutInput{AccessToken: &token})
	}
	release, err := s.lockToken(ctx)
	if err != nil {
		return true, err
	}
	defer release()
	if err := disk.Remove(s.tokenFile()); err != nil {
		return true, hint.With(fmt.Errorf("cannot remove %s: %w", s.label(), err), "check the permissions of %s", tokenDir())
	}
	_, over := errors.AsType[*LoginNeeded](revokeErr)
	if revokeErr == nil || over || Code(revokeErr) == "UnauthorizedException" {
		return true, nil
	}
	return true, hint.With(fmt.Errorf("%s: %w: %w", s.label(), ErrNotRevoked, Explain(revokeErr)), "to end it now, sign out of the portal")
}

// ClearCredentials deletes every token and role session that kcm has cached, and
// the role credentials that the AWS CLI got from Identity Center.
func ClearCredentials() error {
	err := credcache.Clear()
	dir := filepath.Join(xdg.Home(), ".aws", "cli", "cache")
	entries, _ := os.ReadDir(dir) // There is none without the AWS CLI.
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		var cached struct{ ProviderType string }
		data, _ := bounded.File(file)
		if json.Unmarshal(data, &cached) == nil && cached.ProviderType == "sso" {
			err = errors.Join(err, disk.Remove(file))
		}
	}
	if err != nil {
		return hint.With(fmt.Errorf("cannot clear the cached credentials: %w", err), "delete those files by hand")
	}
	return nil
}
