package awsauth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/credcache"
	"kcm/internal/aws/eksentry"
	"kcm/internal/host/stamp"
	"kcm/internal/host/trace"
	"kcm/internal/text"
	"kcm/internal/text/pattern"
)

// NoReadRole says why no role can stand in for an identity.
type NoReadRole struct{ error }

var errNoLogin = NoReadRole{errors.New("protected.readRole needs a login to Identity Center, which this context does not use")}

// assigned are a login's roles in one account, as they were last listed.
type assigned struct {
	// Stamp is of the login's token, which is renewed about once an hour.
	Stamp string   `json:"stamp"`
	Roles []string `json:"roles"`
}

func (s *Session) assignedName(account string) string {
	return stamp.Digest("roles", s.tokenFile(), account)
}

// match returns the one role that glob matches. It does not choose among several,
// since a name does not tell which of them may only read.
func (a assigned) match(account, glob string) (string, error) {
	set, err := pattern.Compile(glob)
	if err != nil {
		return "", err
	}
	roles := slices.DeleteFunc(slices.Sorted(slices.Values(a.Roles)), func(role string) bool { return !set.Match(role) })
	switch len(roles) {
	case 0:
		return "", NoReadRole{fmt.Errorf("protected.readRole, %q, matches none of your roles in account %s", glob, account)}
	case 1:
		return roles[0], nil
	}
	return "", NoReadRole{fmt.Errorf("protected.readRole, %q, must match one role in account %s, and matches %s", glob, account, text.List(roles, 5))}
}

// AsReadRole returns the role that glob matches, among those that id's login has in
// id's account. If there is not exactly one, the error is a [NoReadRole].
func (id *Identity) AsReadRole(ctx context.Context, glob string) (*Identity, error) {
	session, account := id.source.root().session, id.source.account
	if session == nil || account == "" {
		return nil, errNoLogin
	}
	known, _ := credcache.Load[assigned](session.assignedName(account))
	role, err := known.match(account, glob)
	// A refusal is not taken from the cache, so a role works as soon as it is assigned.
	if err != nil || known.Stamp != stamp.Content(session.tokenFile()) {
		if known.Roles, err = session.Roles(ctx, account); err != nil {
			return nil, err
		}
		known.Stamp = stamp.Content(session.tokenFile())
		credcache.Store(session.assignedName(account), known)
		if role, err = known.match(account, glob); err != nil {
			return nil, err
		}
	}
	trace.Printf(ctx, "credentials: chose role %s in place of %s, because protected.readRole matches it", role, id.Label())
	return id.with(session.source(account, role)), nil
}

// ReadRoleOf returns what [Identity.AsReadRole] last found for a kubeconfig's user entry,
// or "" and no error if the files do not tell. It makes no call.
func ReadRoleOf(user *api.AuthInfo, glob string) (string, error) {
	signer, readable := eksentry.SigningOf(user)
	if !readable {
		return "", nil
	}
	behind, ok := loginBehind(signer)
	if !ok {
		return "", errNoLogin
	}
	known, ok := credcache.Load[assigned](behind.session.assignedName(behind.account))
	if !ok {
		return "", nil
	}
	return known.match(behind.account, glob)
}
